// The page of doctor.

const HEALTH_TONES = {problem: "bad", warning: "warn", ok: "good"};

registerPage("doctor", ({conclusion, findings, pairs}) => [
  answer(conclusion),
  pairs && section("Pairs", caption(pairs.description), likeGroupsFigure(pairs, "pair")),
  section("Findings", table([
    {title: "Status", text: true, value: (row) => row.status,
      format: (status) => badge(HEALTH_TONES[status], status)},
    textColumn("Topic", "topic"), textColumn("Ranks", "ranks"),
    {title: "Finding", text: true, value: (row) => row.text,
      format: (text) => text.split("\n").map((line) => el("div", {}, line))},
    textColumn("Remedy", "remedy"),
  ], findings, {pageRows: 40})),
]);
