// Elements are made and given text, and never parsed from it, so a user's words stay words.

export const byId = (id) => document.getElementById(id);

export function create(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** What the template's `data` macro put into the page. */
export const data = JSON.parse(byId("data")?.textContent ?? "null");
