// What detectors and segmenters see in a picture.

// Each model's boxes are drawn thinner than the last, so that equal ones do not hide one another.
function boxes(byModel) {
  const each = byModel.map((list, model) =>
    list.map(([left, top, right, bottom, score, label]) =>
      svg(
        "rect",
        {
          x: 100 * left,
          y: 100 * top,
          width: Math.max(0, 100 * (right - left)),
          height: Math.max(0, 100 * (bottom - top)),
          style: { stroke: modelColour(model), strokeWidth: 1.5 + 2.5 * (byModel.length - 1 - model) },
        },
        svg("title", `${data.models[model]}: class ${className(label)}, ${percent(score)}`),
      ),
    ),
  );
  return drawing("boxes", each);
}

// Class 0 is dark. The others take hues that lie far apart.
const CLASS_COLOURS = Array.from({ length: 256 }, (_, label) =>
  [0, 2.1, 4.2].map((phase) => (label ? 160 + 90 * Math.cos(2.4 * label + phase) : 30)),
);
const DIFFERENCE_COLOURS = [
  [30, 30, 30],
  [255, 90, 50],
];

function maskPicture(plane, loading, colours, caption) {
  const canvas = html("canvas.coarse", { width: plane.width, height: plane.height });
  loading.then((values) => paint(canvas, values, 1, { low: 0, high: 255, colours }));
  const style = { aspectRatio: plane.width / plane.height };
  return html("figure.mask", html("div.frame", { role: "img", style }, canvas), html("figcaption", caption));
}

// Each model's mask on the finding, and the pixels on which any two differ.
function masks(planes) {
  const loading = planes.map(unpack);
  const differing = Promise.all(loading).then((all) =>
    all[0].map((label, pixel) => all.some((other) => other[pixel] !== label)),
  );
  return html(
    "div.pictures.masks",
    planes.map((plane, model) => maskPicture(plane, loading[model], CLASS_COLOURS, modelName(model))),
    maskPicture(planes[0], differing, DIFFERENCE_COLOURS, "Where they differ"),
  );
}
