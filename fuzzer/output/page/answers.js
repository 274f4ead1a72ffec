// What each model says about a finding, and about its seed.

function answerText(reply, one) {
  if (reply.label === null) return one.kind === "error" ? "fails" : "NaN or Inf";
  if (data.hasClasses) return className(reply.label);
  if (reply.words) return reply.words;
  const text = reply.outputs
    .slice(0, reply.count ? 2 : undefined)
    .map(number)
    .join(", ");
  return reply.count ? `${text}, … (${grouped(reply.count)})` : text;
}

// Whether a reply is wrong or, without a true label, gives up the seed's.
function strays(reply, one) {
  return reply.label === null || (data.hasClasses && reply.label !== (one.truth ?? one.seedLabel));
}

function answer(reply, one) {
  if (reply.label !== null && !data.hasClasses && !reply.outputs && !reply.words)
    return html("small", "not logged");
  const side = STEERS && reply.outputs?.[0] ? (reply.outputs[0] > 0 ? "left" : "right") : null;
  const aside = reply.p == null ? side : percent(reply.p);
  return html(
    strays(reply, one) ? "span.answer.strays" : "span.answer",
    named(answerText(reply, one)),
    aside && html("small", aside),
  );
}

function outputCurves(outputs) {
  const all = outputs.flat().filter((value) => value !== null);
  const scale = { low: Math.min(...all), high: Math.max(...all) };
  const longest = Math.max(...outputs.map((values) => values.length));
  return html(
    "figure.outputs",
    drawing(
      "plot",
      outputs.map((values, model) => curve(values, scale, modelColour(model))),
    ),
    html("figcaption", `The first ${count(longest, "output")}`),
  );
}

function answers(one) {
  const before = one.kind !== "seed" && one.before;
  const rows = one.replies.map((reply, model) =>
    shown([modelName(model), before && answer(before[model], one), answer(reply, one)]),
  );
  const headings = shown(["Model", before && "Seed", one.kind === "seed" ? "Seed" : "Finding"]);
  const known = one.truth != null || (data.hasClasses && !before && one.kind !== "seed");
  const label = html("b", named(className(one.truth ?? one.seedLabel)));
  return html(
    "div.answers",
    table(headings, rows),
    known && html("p.more", one.truth != null ? "True label: " : "On the seed: ", label),
    one.detail?.outputs && outputCurves(one.detail.outputs),
  );
}
