// The causes, worst first, each with its evidence and its worst finding.

const FIRST_CAUSES = 4;
const MORE_CAUSES = 20;

function shares(title, rows) {
  const each = rows.map(([name, part, whole, colour]) => [
    html("span.name", name),
    bar(part / whole, colour),
    html("span.figure", `${grouped(part)} of ${grouped(whole)}`),
  ]);
  return html("div.shares", html("h4", title), each);
}

function causeFigures(cause) {
  const times = cause.margin !== null && data.noise.high > 0 && cause.margin / data.noise.high;
  const figures = shown([
    count(cause.cases.length, "finding"),
    count(cause.seeds, "seed"),
    !data.fromLogs && count(cause.buckets, "bucket"),
    cause.margin !== null &&
      `margin up to ${marginText(cause)}${times ? ` (${number(times)} × the noise)` : ""}`,
    cause.distance > 0 && `median L1 distance ${number(cause.distance)}`,
  ]);
  return html("p.figures", figures.join(" · "));
}

function causeCard(place, showCause) {
  const cause = data.causes[place];
  const list = cause.cases.map((i) => data.cases[i]);
  const wrong = cause.wrong.map((n, i) => [modelName(i), n, cause.labelled, modelColour(i)]);
  const features = cause.features.map(([name, n]) => [named(name), n, list.length]);
  const label = list.length === 1 ? "Show the finding" : `Show ${count(list.length, "finding")}`;
  const isBrief = cause.explanation.length + features.length + cause.labelled === 0;
  return html(
    shown(["article.cause", cause.withinNoise && "calm", isBrief && "brief"]).join("."),
    html(
      "div.account",
      html(
        "h3",
        html("span.rank", String(place + 1)),
        html("span", cause.title, cause.withinNoise && html("span.tag", "within noise")),
      ),
      causeFigures(cause),
      cause.explanation.length > 0 &&
        html(
          "ul.explanation",
          cause.explanation.map((line) => html("li", line)),
        ),
      cause.labelled > 0 && shares("Wrong, by the seeds' true labels", wrong),
      list.length > 1 && features.length > 0 && shares("Changed most often", features),
      html("button", { onclick: () => showCause(place) }, label),
    ),
    list.length > 0 && html("div.example", smallEvidence(list, 0), answers(list[0])),
  );
}

function makeCauses(showCause) {
  const cards = html("div.cards");
  const more = html("button.wide", { onclick: () => add(MORE_CAUSES) });
  function add(many) {
    const end = Math.min(data.causes.length, cards.children.length + many);
    for (let i = cards.children.length; i < end; ++i) cards.append(causeCard(i, showCause));
    more.hidden = end === data.causes.length;
    more.textContent = `Show more of the ${count(data.causes.length, GROUP)}`;
  }
  add(FIRST_CAUSES);
  const lead = data.fromLogs
    ? "Findings with the same answers, as the logs tell them; none was replayed. " +
      "For causes, make the report again with -models."
    : "Worst first, each with its worst finding.";
  return section("causes", `${GROUP_TITLE}s`, lead, cards, more);
}
