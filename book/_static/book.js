// What the theme leaves undone on a phone, and when the book is opened from a folder.

// A page from a folder may not read its neighbours, but it may run them: see `write_twins` in conf.py.
if (location.protocol === "file:") {
  window.fetch = (url) =>
    new Promise((resolve, reject) => {
      const script = Object.assign(document.createElement("script"), { src: `${url}.js` });
      script.onload = () => resolve(new Response(script.contents));
      script.onerror = reject;
      document.head.append(script);
    });
}

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function wrap(node, wrapper) {
  node.replaceWith(wrapper);
  wrapper.append(node);
  return wrapper;
}

function saveOnClick(link) {
  link.onclick = async (event) => {
    event.preventDefault();
    const file = new Blob([await (await fetch(link.href)).text()], { type: "application/octet-stream" });
    const download = decodeURIComponent(link.pathname.split("/").pop());
    make("a", { href: URL.createObjectURL(file), download }).click();
  };
}

// pandas gives the names of the index a header row of their own, under a row of blanks.
function mergeHeaders(table) {
  const [above, names] = [...(table.tHead?.rows ?? [])].slice(-2);
  if (names?.cells.length !== above?.cells.length || !names) return;
  const named = [...names.cells].filter((cell) => cell.textContent);
  if (named.some((cell) => above.cells[cell.cellIndex].textContent)) return;
  for (const cell of named) above.cells[cell.cellIndex].textContent = cell.textContent;
  names.remove();
}

function markFirstColumn(table) {
  let covered = 0; // rows still spanned by a cell above
  for (const { cells } of table.rows) {
    if (covered-- > 0 || !cells.length) continue;
    covered = cells[0].rowSpan - 1;
    cells[0].classList.toggle("first-column", cells[0].colSpan === 1);
  }
}

// A line may otherwise break between a formula and the full stop after it.
function keepPunctuation(formula) {
  const after = formula.nextSibling;
  if (!/^[.,:;?)]/.test(after?.nodeValue ?? "")) return;
  after.splitText(1);
  wrap(formula, make("span", { className: "unbroken" })).append(after);
}

function cueScrolling(box) {
  const cue = make("div", { className: "scroll-cue", textContent: "scroll sideways →", ariaHidden: "true" });
  const update = () => {
    const beyond = box.scrollWidth - box.clientWidth;
    cue.hidden = beyond <= 1;
    box.classList.toggle("scrolls", beyond > 1);
    box.classList.toggle("continues", beyond - box.scrollLeft > 1);
  };
  box.before(cue);
  box.addEventListener("scroll", update);
  new ResizeObserver(update).observe(box);
}

function enlargeOnClick(image) {
  wrap(image, make("button", { className: "enlarge", title: "Enlarge" })).onclick = () => {
    const view = make("dialog", { className: "enlarged" });
    const width = Math.max(image.naturalWidth, 1.5 * image.width);
    view.append(make("button", { textContent: "Close" }), make("img", { src: image.src, alt: image.alt, width }));
    view.onclick = () => view.close();
    view.onclose = () => view.remove();
    document.body.appendChild(view).showModal();
  };
}

document.addEventListener("DOMContentLoaded", () => {
  const each = (selector, action) => document.querySelectorAll(selector).forEach(action);
  each("a.btn-download-source-button", saveOnClick);
  each("article math[display=inline]", keepPunctuation);
  each("article table.dataframe", mergeHeaders);
  each("article table", markFirstColumn);
  each("article tbody :is(td, th)", (cell) => cell.classList.toggle("wordy", cell.textContent.length > 18));
  each("article table.dataframe", (table) => wrap(table, make("div", { className: "table-box" })));
  each("article :is(pre, .equation, .table-box, .pst-scrollable-table-container)", cueScrolling);
  each("article img:not(a img)", enlargeOnClick);
  each("dialog[id$=sidebar-modal]", (drawer) =>
    drawer.addEventListener("click", (event) => event.target.closest("a[href]") && drawer.close()),
  );
});
