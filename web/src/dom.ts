// Elements are only ever made here, from nodes and text, so no profile's text can become markup.

export type Child = Node | string | false | undefined;
type Tags = HTMLElementTagNameMap;

const isShown = (child: Child): child is Node | string => Boolean(child);

export function element<Tag extends keyof Tags>(
    tag: Tag, properties: Partial<Omit<Tags[Tag], 'innerHTML' | 'outerHTML'>> = {}, ...children: Child[]): Tags[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(isShown));
  return made;
}

export const box = (className: string, ...children: Child[]) => element('div', {className}, ...children);

export function fill(parent: Element, ...children: Child[]): void {
  parent.replaceChildren(...children.filter(isShown));
}

/** Leaves equal text alone, so that polling keeps a selection and is not read aloud again. */
export function setText(node: Node, text: string): void {
  if (node.textContent !== text) node.textContent = text;
}

export const messageOf = (error: unknown) => error instanceof Error ? error.message : String(error);

/** Shows what goes wrong in `action` until the user dismisses it or tries again. */
export class Problems {
  readonly element = element('div', {className: 'problems', role: 'alert'});

  async during(action: () => Promise<unknown>): Promise<void> {
    fill(this.element);
    await action().catch((error: unknown) => this.add(error));
  }

  add(error: unknown): void {
    const dismiss = element('button', {className: 'quiet', ariaLabel: 'Dismiss', onclick: () => note.remove()}, '×');
    const note = box('note error', element('span', {}, messageOf(error)), dismiss);
    this.element.append(note);
  }
}
