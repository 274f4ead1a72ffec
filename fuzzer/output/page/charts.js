// A figure of the campaign over time.

const CHART = { width: 360, height: 170, left: 46, right: 14, top: 10, bottom: 24 };

// Round numbers from 0 that reach `most` in at most four steps.
function ticks(most, leastStep) {
  const rough = Math.max(leastStep, most / 4);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((times) => times * power >= rough);
  return Array.from({ length: Math.max(1, Math.ceil(most / step)) + 1 }, (_, i) => i * step);
}

const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact" });

// `series` lists a field of the history, its name, and its colour.
function chart(title, history, series) {
  const { width, height, left, right, top, bottom } = CHART;
  const end = history.at(-1).seconds || 1;
  const [unit, unitName] = end < 300 ? [1, "s"] : end < 18000 ? [60, "min"] : [3600, "h"];
  const most = history.reduce((high, at) => Math.max(high, ...series.map(([key]) => at[key])), 0);
  const levels = ticks(most, 1);
  const x = (seconds) => left + ((width - left - right) * seconds) / end;
  const y = (value) => height - bottom - ((height - top - bottom) * value) / levels.at(-1);

  const grid = levels.map((level) => [
    svg("path", { class: "grid", d: `M${left} ${y(level)}H${width - right}` }),
    svg("text", { x: left - 6, y: y(level) + 4, "text-anchor": "end" }, COMPACT.format(level)),
  ]);
  const times = ticks(end / unit, 1e-3)
    .filter((time) => time * unit <= end)
    .map((time) => {
      const place = { x: x(time * unit), y: height - 6, "text-anchor": "middle" };
      return svg("text", place, `${number(time)} ${unitName}`);
    });
  const lines = series.map(([key, , colour]) => {
    const points = history.map((at) => `${x(at.seconds).toFixed(1)},${y(at[key]).toFixed(1)}`);
    const last = { cx: x(history.at(-1).seconds), cy: y(history.at(-1)[key]), r: 3 };
    return [
      svg("polyline", { class: "curve", points: points.join(" "), style: { stroke: colour } }),
      svg("circle", { ...last, style: { fill: colour } }),
    ];
  });

  const legend = html("figcaption");
  const cursor = svg("path", { class: "cursor" });
  const tell = (at, pointed) => {
    cursor.setAttribute("d", pointed ? `M${x(at.seconds)} ${top}V${height - bottom}` : "");
    const entries = series.map(([key, name, colour]) =>
      html(
        "span",
        html("i.swatch", { style: { background: colour } }),
        `${grouped(at[key])} ${name}`,
      ),
    );
    legend.replaceChildren(...entries, html("span", `at ${duration(at.seconds)}`));
  };
  const onpointermove = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    const place = ((event.clientX - box.left) * width) / box.width;
    tell(history.findLast((at) => x(at.seconds) <= place) ?? history[0], true);
  };
  const onpointerleave = () => tell(history.at(-1), false);
  onpointerleave();
  const attributes = { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title };
  const plot = svg(
    "svg",
    { ...attributes, onpointermove, onpointerleave },
    grid,
    times,
    lines,
    cursor,
  );
  return html("figure.chart.card", html("h3", title), plot, legend);
}
