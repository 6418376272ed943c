// Makes part of the page equal to fresh markup by changing it in place, which costs far less layout than replacing it.
// What the visitor has opened or scrolled stays so. Gradio's own patching would close dialogs and erase plots.
const REPLACED = "img, input, select, [data-figure]"; // they hold state that their attributes do not show

export function morph(old, fresh) {
  if (old.isEqualNode(fresh) || (old.dataset?.figure && old.dataset.figure === fresh.dataset?.figure)) return;
  if (old.nodeName !== fresh.nodeName || !old.matches) return old.replaceWith(fresh);
  // A field that already holds its new text is kept, and with it the caret.
  const typedAlready = old.matches("input[type=text]") && fresh.type === "text" && old.value === fresh.value;
  if (old.matches(REPLACED) && !typedAlready) return old.replaceWith(fresh);
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const [before, after] = [[...old.childNodes], [...fresh.childNodes]];
  after.forEach((node, position) => (before[position] ? morph(before[position], node) : old.append(node)));
  for (const node of before.slice(after.length)) node.remove();
}
