// Elements are created only here, from nodes and text, so that text from a profile can never become markup.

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

export function shape(tag: 'svg' | 'path' | 'rect' | 'title', attributes: Record<string, string | number>, ...children: Child[]): SVGElement {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children.filter(isShown));
  return made;
}

/** Like `fill`, but moves the keyboard focus to the new element with the same id as the one that had it. */
export function refill(parent: Element, ...children: Child[]): void {
  const focused = parent.querySelector(':focus')?.id;
  fill(parent, ...children);
  if (focused) document.getElementById(focused)?.focus({preventScroll: true});
}

/** An entry of a legend. `color` is a class of the style sheets. */
export const swatch = (color: string, label: string) => element('span', {}, element('span', {className: `swatch ${color}`}), label);

export const button = (label: string, onclick: () => unknown, id = '') => element('button', {onclick, ...id && {id}}, label);

/** Text that cannot be a link, such as a devtools:// address, with a button that copies it. */
export function copyable(label: string): {element: HTMLElement, input: HTMLInputElement} {
  const input = element('input', {readOnly: true, ariaLabel: label, onfocus: () => input.select()});
  const copy = button('Copy', async () => {
    try {
      await navigator.clipboard.writeText(input.value);
      copy.textContent = 'Copied';
    } catch {  // Only localhost and https pages have a clipboard.
      input.focus();
      copy.textContent = 'Press Ctrl+C';
    }
    setTimeout(() => copy.textContent = 'Copy', 2000);
  });
  return {element: box('row address', input, copy), input};
}

const DOUBLE_CLICK_MS = 300;

/**
 * Makes a double click or a held key act only once. Otherwise the second event would press what
 * the button has become, as Record becomes Stop.
 */
export function onSinglePress(button: HTMLElement, action: () => unknown): void {
  let last = -Infinity;
  button.onkeydown = event => {
    if (event.repeat && event.key === 'Enter') event.preventDefault();
  };
  button.onclick = ({detail, timeStamp}) => {
    if (detail > 1 || timeStamp - last < DOUBLE_CLICK_MS) return;
    last = timeStamp;
    action();
  };
}

/** Sets text only if it differs. Replacing it at every poll would clear a selection, and a screen reader would repeat it. */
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

  /** Several requests often fail for one cause, which is shown once. */
  add(error: unknown): void {
    if ([...this.element.querySelectorAll('span')].some(shown => shown.textContent === messageOf(error))) return;
    const dismiss = element('button', {className: 'quiet', ariaLabel: 'Dismiss', onclick: () => note.remove()}, '×');
    const note = box('note error', element('span', {}, messageOf(error)), dismiss);
    this.element.append(note);
  }
}
