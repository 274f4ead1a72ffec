// Puts the page together.

function tile(value, name, aside) {
  return html("div.tile", html("b", value), html("span", name), aside && html("small", aside));
}

function tiles() {
  const { campaign, noise, cases, causes } = data;
  const buckets = new Set(cases.map((one) => one.bucket)).size;
  const calm = causes.filter((cause) => cause.withinNoise).length;
  const untouched = cases.filter((one) => one.kind === "seed").length;
  const plural = (many, noun) => (many === 1 ? noun : `${noun}s`);
  return html(
    "div.tiles",
    tile(grouped(causes.length), plural(causes.length, GROUP), calm > 0 && `${calm} within noise`),
    tile(
      grouped(cases.length),
      plural(cases.length, "finding"),
      shown([
        !data.fromLogs && buckets > 0 && count(buckets, "bucket"),
        untouched > 0 && count(untouched, "untouched seed"),
      ]).join("; "),
    ),
    campaign?.agreeing > 0 &&
      tile(
        percent(campaign.split / campaign.agreeing),
        "of seeds split",
        `${grouped(campaign.split)} of ${grouped(campaign.agreeing)} that agreed`,
      ),
    campaign?.seeds > 0 &&
      tile(
        percent(campaign.differing / campaign.seeds),
        "differ untouched",
        `${grouped(campaign.differing)} of ${count(campaign.seeds, "seed")}`,
      ),
    noise.seeds > 0 &&
      tile(
        number(noise.high),
        "noise, as a margin",
        `99th percentile; median ${number(noise.median)}`,
      ),
    campaign && tile(COMPACT.format(campaign.runs), "runs", `in ${duration(campaign.seconds)}`),
  );
}

// All that the page leaves out, and how to read what it does not.
function notes() {
  const { campaign, cases } = data;
  const many = (test) => cases.filter(test).length;
  const left = many((one) => !one.detail);
  const reduced = many((one) => data.seeds[one.detail?.seed]?.step > 1);
  const pictured = cases.some((one) => one.detail?.change);
  const inColour = data.seeds[0]?.channels > 1;
  return shown([
    data.notes,
    data.gone > 0 &&
      `Artifacts that are no findings now, and are not listed: ${grouped(data.gone)}.`,
    campaign?.findings > cases.length + data.gone &&
      `The campaign counted ${grouped(campaign.findings)} findings, but caps the files it saves.`,
    left > 0 &&
      `To keep the page small, ${grouped(left)} of ${count(cases.length, "finding")} are listed ` +
        `without ${data.seeds.length ? "pictures" : "their features"}. ` +
        `The worst of each ${GROUP} come first.`,
    reduced > 0 &&
      `Pictures are reduced for ${count(reduced, "finding")}, to the scale in their caption. ` +
        "Each block shows its largest change.",
    pictured &&
      "Differences are amplified to the range in their caption: " +
        (inColour
          ? "mid-grey is no change."
          : "red is more, blue is less, and white is no change."),
    STEERS &&
      "Arrows turn left for a positive angle, " +
        (RADIANS_PER_UNIT === 1 ? "read as radians." : "and the largest is drawn as 80°."),
    !campaign &&
      "The folder holds no record of its campaign, so progress, coverage by layer and the " +
        "mutators' earnings are left out. A further run of this version writes one.",
  ]);
}

function makePage() {
  const findings = data.cases.length > 0 && makeFindings();
  const remarks = notes();
  const sections = shown([
    findings && [makeCauses(findings.showCause), findings.node],
    makeCampaign(data.campaign),
    remarks.length > 0 &&
      section(
        "notes",
        "Notes",
        null,
        html(
          "ul",
          remarks.map((note) => html("li", note)),
        ),
      ),
  ]);
  const verdicts = data.verdicts.length > 0 && makeVerdicts();
  const links = shown([verdicts, sections]).map((node) =>
    html("a", { href: `#${node.id}` }, node.firstChild.textContent),
  );
  const moods = verdicts ? data.verdicts.map(moodOf) : [findings ? "bad" : "good"];
  const mood = ["bad", "calm", "good"].find((one) => moods.includes(one));
  const setting = shown([data.input || null, data.oracle ? `oracle ${data.oracle}` : null]);
  document.body.classList.add(data.kind);
  document.getElementById("plain").replaceWith(
    html("nav", html("div", html("b", "dxp-fuzz"), links)),
    html(
      "main",
      html(
        `header.verdict.${mood}`,
        html("h1", data.headline),
        verdicts && html("p.summary", data.summary),
        html(
          "p.setting",
          data.models.map((_, model) => modelName(model)),
          html("span", setting.join(" · ")),
        ),
      ),
      verdicts,
      tiles(),
      sections,
    ),
  );
}

makePage();
