// What the page shows is in the address, so that Back, Reload and a copied link all work.

export interface Place {
  id?: string;
  /** The recording that it is compared with. */
  before?: string;
}

export function currentPlace(): Place {
  const fields = new URLSearchParams(location.hash.slice(1));
  return {id: fields.get('recording') ?? undefined, before: fields.get('before') ?? undefined};
}

export function linkTo({id, before}: Place): string {
  return `#${new URLSearchParams({...id && {recording: id}, ...before && {before}}).toString()}`;
}

export function goTo(place: Place): void {
  location.hash = linkTo(place);
}
