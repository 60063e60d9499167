// Brings each .replay block to life. Text goes in through textContent only, so it stays text.
for (const root of document.querySelectorAll(".replay[data-game]")) {
  const game = JSON.parse(root.dataset.game);
  delete root.dataset.game;
  const SHAPES = {
    circle: "M-5 0a5 5 0 1 0 10 0a5 5 0 1 0-10 0",
    square: "M-6-6h12v12h-12z",
    triangle: "M0-6L6 5H-6z",
    diamond: "M0-9L9 0L0 9L-9 0z",
  };
  const add = (parent, tag, style = "", text = "") =>
    parent.appendChild(Object.assign(document.createElement(tag), { style, textContent: text }));
  const draw = (parent, tag, attributes) => {
    const node = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
    for (const name in attributes) node.setAttribute(name, attributes[name]);
    return node;
  };
  const piece = (parent, [kind, x, y]) => {
    const [, fill, shape] = game.kinds[kind];
    draw(parent, "path", { d: SHAPES[shape], fill, stroke: "#fff", transform: `translate(${x} ${y})` });
  };

  root.textContent = "";
  root.style = "background:#fff;color:#222;padding:12px;border:1px solid #ccc;border-radius:6px;font:14px/1.3 system-ui,sans-serif";
  const panels = add(root, "div", "display:flex;flex-wrap:wrap;gap:6px 16px");
  const left = add(panels, "div", "flex:1 1 260px;max-width:380px");
  const board = draw(left, "svg", {
    viewBox: `-10 -10 320 ${game.height + 20}`,
    role: "img",
    "aria-label": game.title,
    // On a phone the board, the bars and the slider must all be in sight at once.
    style: "display:block;width:100%;max-height:min(380px,max(38vh,40vw));background:#f3f3f3",
  });
  const picture = draw(board, "image", { x: -10, y: -10, width: 320, height: game.height + 20 });
  const pieces = draw(board, "g", {});
  const legend = add(left, "div", "font-size:12px");
  game.kinds.forEach(([name], kind) => {
    const entry = add(legend, "span", "display:inline-block;margin-right:10px");
    piece(draw(entry, "svg", { viewBox: "-10 -10 20 20", width: 16, height: 16 }), [kind, 0, 0]);
    entry.append(` ${name}`);
  });
  const right = add(panels, "div", "flex:1 1 240px");
  const caption = add(right, "div", "font-weight:600;min-height:3.9em");
  caption.className = "replay-caption";
  add(right, "div", "color:#555;margin:4px 0", game.barsTitle);
  const most = Math.max(...game.frames.map((frame) => frame.bars.length));
  const bars = add(right, "div", `min-height:${most * 20}px`);
  bars.className = "replay-bars";
  const controls = add(root, "div", "display:flex;gap:12px;margin-top:10px");
  const button = add(controls, "button", "width:5em;color:#222;background:#eee;border:1px solid #999;border-radius:4px", "Play");
  const slider = Object.assign(add(controls, "input", "flex:1;min-width:0"), {
    type: "range", min: 0, max: game.frames.length - 1, value: 0, ariaLabel: game.title,
  });
  const reach = Math.max(1e-9, ...game.frames.flatMap((frame) => frame.bars.map((bar) => Math.abs(bar[1]))));

  const show = () => {
    const frame = game.frames[slider.value];
    if (frame.picture) picture.setAttribute("href", `data:image/webp;base64,${frame.picture}`);
    pieces.replaceChildren();
    frame.pieces?.forEach((entry) => piece(pieces, entry));
    caption.textContent = frame.caption;
    bars.replaceChildren();
    for (const [name, value] of frame.bars) {
      const row = add(bars, "div", "display:flex;align-items:center;gap:6px;height:20px");
      add(row, "span", "flex:0 0 62%;overflow:hidden;white-space:nowrap;text-overflow:ellipsis;font-size:12px", name);
      add(row, "span", `height:14px;width:${(22 * Math.abs(value)) / reach}%;background:${value < 0 ? "#D55E00" : "#009E73"}`);
      add(row, "span", "font-size:12px", String(+(reach < 0.1 ? value.toPrecision(2) : value.toFixed(2))));
    }
  };
  let timer = null;
  const pause = () => {
    timer = clearInterval(timer);
    button.textContent = "Play";
  };
  button.onclick = () => {
    if (timer) return pause();
    if (slider.value === slider.max) slider.value = 0;
    show();
    button.textContent = "Pause";
    timer = setInterval(() => {
      slider.stepUp();
      show();
      if (slider.value === slider.max) pause();
    }, 250);
  };
  slider.oninput = () => (pause(), show());
  show();
}
