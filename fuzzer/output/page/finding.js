// One finding: as a row of the list, and enlarged.

const replayOf = (one) => data.commands[one.command].join(one.file);

function replayLine(one) {
  const code = html("code", replayOf(one));
  const copy = async () => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(code.textContent);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected";
    }
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  const button = html("button", { onclick: copy, title: "Copy the replay command" }, "Copy");
  return html("div.replay", code, button);
}

function facts(pairs) {
  const each = pairs.filter(Boolean);
  return html(
    "dl.facts",
    each.map(([name, value]) => [html("dt", name), html("dd", value)]),
  );
}

function findingFacts(one) {
  const changed = one.kind !== "seed";
  return facts([
    one.kind !== "disagreement" && [
      "Kind",
      html(`span.tag${changed ? ".bad" : ""}`, kindName(one.kind)),
    ],
    one.margin !== null && ["Margin", html("b.margin", marginText(one))],
    changed && one.change && ["Change", one.change],
    changed && ["Under", one.constraint],
    changed && one.distance !== null && data.kind !== "text" && ["L1 distance", number(one.distance)],
    ["Seed", named(one.seed)],
    [GROUP_TITLE, html("span", { title: data.causes[one.cause].title }, `#${one.cause + 1}`)],
  ]);
}

// Opens `list[place]` over the page. The arrow keys walk along the list.
function enlarge(list, place) {
  const dialog = html("dialog", { onclose: () => dialog.remove() });
  const go = (step) => {
    if (!list[place + step]) return;
    const one = list[(place += step)];
    dialog.replaceChildren(
      html(
        "div.sheet",
        html(
          "header",
          html("h3", named(one.file), html("small", named(one.bucket))),
          html("button", { onclick: () => go(-1), disabled: place === 0 }, "← Previous"),
          html("button", { onclick: () => go(1), disabled: !list[place + 1] }, "Next →"),
          html("button", { onclick: () => dialog.close() }, "Close"),
        ),
        evidence(one, Infinity),
        html("div.beneath", answers(one), findingFacts(one)),
        replayLine(one),
      ),
    );
    dialog.focus();
  };
  fill(
    dialog,
    {
      tabindex: -1,
      onclick: (event) => event.target === dialog && dialog.close(),
      onkeydown: (event) => event.key.startsWith("Arrow") && go(ARROW_STEPS[event.key] ?? 0),
    },
    [],
  );
  document.body.append(dialog);
  dialog.showModal();
  go(0);
}

const ARROW_STEPS = { ArrowLeft: -1, ArrowRight: 1 };

function smallEvidence(list, place) {
  const open = () => enlarge(list, place);
  const onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    open();
  };
  const attributes = { tabindex: 0, role: "button", title: "Enlarge", onclick: open, onkeydown };
  return html("div.evidence", attributes, evidence(list[place], 6));
}

function findingRow(list, place) {
  const one = list[place];
  return html(
    "article.row",
    smallEvidence(list, place),
    answers(one),
    findingFacts(one),
    replayLine(one),
  );
}
