// Keeps the page in step with the address bar. The server renders a view; only the parts that changed are touched.
import { enableCropping } from "./crop.js";
import { morph } from "./morph.js";
import { drawPlots } from "./plots.js";
import { enableUploads } from "./uploads.js";

const POLL_MS = 120;

export function start(element, server) {
  const page = element.querySelector("#page");
  const toast = element.querySelector("#toast");
  const theme = new URLSearchParams(location.search).get("__theme");
  const rendered = new Map();
  let view = location.search;
  let latest = 0;

  function say(message) {
    toast.textContent = message;
    toast.togglePopover(Boolean(message));
  }

  async function call(name, request) {
    const answer = await server[name](request).catch(() => null);
    return answer ?? { error: "The server did not answer. Reload the page to try again." };
  }

  async function go(target, { record = true, again = false, top = false } = {}) {
    const turn = ++latest;
    view = target;
    if (!again) page.ariaBusy = "true";
    const answer = await call("show", { view, again });
    if (turn !== latest) return;
    page.ariaBusy = "false";
    if (answer.error) return say(answer.error);
    view = answer.view;
    remember(record && !again);
    patch(answer.html, again);
    if (top) scrollTo(0, 0);
    page.dataset.pending = answer.pending;
    if (answer.pending) setTimeout(() => turn === latest && go(view, { again: true }), POLL_MS);
  }

  function remember(record) {
    const address = view + (theme ? `&__theme=${encodeURIComponent(theme)}` : "");
    if (address === location.search) return;
    history[record ? "pushState" : "replaceState"](null, "", address);
    if (window.gradio_config.space_id) parent.postMessage({ queryString: address }, "*");
  }

  function patch(html, again) {
    const fresh = document.createElement("template");
    fresh.innerHTML = html;
    const partsOf = (root) => [...root.querySelectorAll("[data-part]")];
    const [old, parts] = [partsOf(page), partsOf(fresh.content)];
    const names = (list) => list.map((part) => part.dataset.part).join();
    const focused = document.activeElement;
    const focusedId = focused.id; // patching may give the element another result's id
    const opener = page.querySelector("dialog")?.dataset.opener;
    const whole = names(old) !== names(parts);
    parts.forEach((part, position) => {
      if (!part.childElementCount) part.replaceChildren(); // so that the style sheet hides it
      const markup = part.outerHTML;
      if (!whole) {
        const inUse = old[position].contains(focused) && focused.matches("input:is([type=text], [type=number])");
        if (rendered.get(part.dataset.part) === markup || (again && inUse)) return;
        morph(old[position], part);
      }
      rendered.set(part.dataset.part, markup);
    });
    if (whole) page.replaceChildren(fresh.content);
    page.querySelector("dialog:not([open])")?.showModal();
    const successor = opener && !page.querySelector("dialog") ? opener : focusedId;
    if (successor) document.getElementById(successor)?.focus({ preventScroll: true });
    drawPlots(page);
  }

  // The current view without the fields that `data-drop` names.
  function viewFor(control) {
    const fields = new URLSearchParams(view);
    for (const name of control.closest("[data-drop]")?.dataset.drop.split(" ") ?? []) fields.delete(name);
    return fields;
  }

  async function act(action, fields) {
    page.ariaBusy = "true";
    const answer = await call("act", { action, view, fields: String(new URLSearchParams(fields)) });
    page.ariaBusy = "false";
    say(answer.error ?? "");
    if (!answer.error) await go(answer.view);
  }

  // Fetched first, so that a refusal is shown and not saved as the file.
  async function download(link) {
    say("Preparing the file…");
    const response = await fetch(link.href);
    if (!response.ok) return say(await response.text());
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: link.download }).click();
    say("");
  }

  element.addEventListener("click", (event) => {
    const target = event.target;
    const link = target.closest('a[href^="?"]');
    if (link && !(event.ctrlKey || event.metaKey || event.shiftKey)) {
      event.preventDefault();
      say("");
      go(link.getAttribute("href"), { top: link.hasAttribute("data-top") });
    } else if (target.matches("a[download]")) {
      event.preventDefault();
      download(target);
    } else if (target.matches("dialog")) {
      if (!target.querySelector("#crop-area")) target.close();
    } else if (target.closest("#theme")) {
      document.body.classList.toggle("dark");
    } else if (target.matches("[data-copy]")) {
      navigator.clipboard?.writeText(target.nextElementSibling.textContent).then(() => (target.textContent = "Copied"));
    }
  });

  element.addEventListener("close", (event) => go(event.target.dataset.close), true);

  element.addEventListener("change", ({ target }) => {
    if (!target.closest("[data-live]") || !target.name || !target.reportValidity()) return;
    const fields = viewFor(target);
    let values = fields.getAll(target.name);
    if (target.type === "checkbox") {
      values = target.checked ? [...values, target.value] : values.filter((value) => value !== target.value);
    } else {
      // A plus would read as fusion, so 1e+3 is written 1000.
      const typed = target.type === "number" ? String(target.valueAsNumber) : target.value;
      values[target.dataset.slot ?? 0] = target.dataset.template?.replace("{}", typed) ?? typed;
    }
    fields.delete(target.name);
    for (const value of values) fields.append(target.name, value);
    go(`?${fields}`);
  });

  element.addEventListener("submit", (event) => {
    const form = event.target;
    if (form.hasAttribute("data-upload")) return;
    event.preventDefault();
    const entries = [...new FormData(form, event.submitter)];
    if (form.dataset.action) return act(form.dataset.action, entries);
    const fields = viewFor(form);
    for (const [name, value] of entries) fields.append(name, value);
    go(`?${fields}`, { top: form.hasAttribute("data-top") });
  });

  addEventListener("popstate", () => go(location.search, { record: false }));
  enableCropping(element);
  enableUploads(element, act, say);
  go(view, { record: false });
}
