
"use strict";
// Filters and search. The page reads in full without them.
{
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const [tools, search, unfold, status] =
    ["tools", "search", "unfold", "status"].map((id) => document.getElementById(id));
  const buttons = all(".filters button");
  const groups = all(".group").map((group) => ({ group, steps: [...group.children] }));
  const total = groups.reduce((sum, { steps }) => sum + steps.length, 0);
  const MOST_HIGHLIGHTS = 2000;
  let filter = "";
  let openedBySearch = [];
  let timer;

  // Highlights are ranges, so the document itself is never rewritten.
  function highlight(body, pattern, ranges) {
    const everywhere = new RegExp(pattern, "gi");
    const texts = document.createTreeWalker(body, NodeFilter.SHOW_TEXT);
    while (ranges.length < MOST_HIGHLIGHTS && texts.nextNode()) {
      const node = texts.currentNode;
      for (const { index, 0: found } of node.data.matchAll(everywhere)) {
        if (ranges.length === MOST_HIGHLIGHTS) break;
        const [startOffset, endOffset] = [index, index + found.length];
        ranges.push(new StaticRange({ startContainer: node, startOffset, endContainer: node, endOffset }));
      }
    }
  }

  // Opens the folds that hide a match. A call's input stays folded if the step shows the match anyway.
  function reveal(body, pattern) {
    const has = (element) => pattern.test(element.textContent);
    const isInTheOpen = all(":scope > :not(details), :is(.command, .edit) .line", body).some(has);
    for (const fold of all("details:not([open])", body)) {
      if (all(":scope > :not(summary)", fold).some(has) && (fold.matches(".fold") || !isInTheOpen)) {
        fold.open = true;
        openedBySearch.push(fold);
      }
    }
  }

  function apply() {
    clearTimeout(timer);
    const words = search.value.trim().replace(/[.*+?^${}()|[\]\\]/g, "\\$&").replace(/\s+/g, "\\s+");
    const pattern = words && new RegExp(words, "i");
    const ranges = [];
    let shown = 0;
    for (const fold of openedBySearch.splice(0)) fold.open = false;
    for (const { group, steps } of groups) {
      const before = shown;
      for (const step of steps) {
        const body = step.lastElementChild;
        const passes = step.dataset.filters.includes(filter) && (!pattern || pattern.test(body.textContent));
        step.hidden = !passes;
        shown += passes;
        if (passes && pattern) {
          reveal(body, pattern);
          highlight(body, pattern, ranges);
        }
      }
      group.hidden = shown === before;
    }
    CSS.highlights?.set("found", new Highlight(...ranges));
    for (const button of buttons) button.setAttribute("aria-pressed", button.value === filter);
    const cut = pattern && document.querySelector(".cut") ? " What is cut from the view is not searched." : "";
    status.textContent = filter || pattern ? `Showing ${shown} of ${total} steps.${cut}` : "";
  }

  function narrow() {
    apply();
    const conversation = tools.parentElement;
    if (conversation.getBoundingClientRect().top < 0) conversation.scrollIntoView();
  }

  // A link must reach its step even if that is filtered out.
  function reach(hash) {
    const step = document.getElementById(hash.slice(1));
    if (!step?.hidden) return;
    filter = search.value = "";
    apply();
    step.scrollIntoView();
  }

  for (const button of buttons) {
    button.addEventListener("click", () => {
      filter = filter === button.value ? "" : button.value;
      narrow();
    });
  }
  search.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(narrow, 150);
  });
  unfold.addEventListener("click", () => {
    const open = unfold.getAttribute("aria-pressed") !== "true";
    unfold.setAttribute("aria-pressed", open);
    openedBySearch = [];
    for (const fold of all(".step details")) fold.open = open;
  });
  addEventListener("click", ({ target }) => reach(target.closest("a[href^='#']")?.hash ?? ""));
  addEventListener("hashchange", () => reach(location.hash));
  addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      search.focus();
    } else if (event.key === "Escape") {
      filter = search.value = "";
      apply();
    }
  });
  tools.hidden = total === 0;
}
