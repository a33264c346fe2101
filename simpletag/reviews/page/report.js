"use strict";
// Reviews reach the page only as text nodes and canvas text, never as markup.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const SENTIMENTS = ["positive", "neutral", "negative"];
const [POSITIVE, NEUTRAL, NEGATIVE] = [0, 1, 2];
const TAB_NAMES = ["Praise", "Neutral", "Complaints"];
const COLOURS = ["#1b8a7a", "#a9b2be", "#d1493f"];
const LINE_COLOURS = ["#d1493f", "#2f6fde", "#e39b1b", "#7a56c2"];
const RANKED = 8;
const PAGE_SIZE = 15;
const state = { group: null, sentiment: null, query: "", shown: PAGE_SIZE };

const number = (value) => value.toLocaleString("en");
const reviews = (count) => `${number(count)} review${count === 1 ? "" : "s"}`;
const percent = (part, whole) => {
  const share = whole ? (100 * part) / whole : 0;
  return `${share.toFixed(share > 0 && share < 10 && whole > 100 ? 1 : 0)}%`;
};
const shortened = (name) => (name.length > 18 ? `${name.slice(0, 17)}…` : name);
const sum = (values) => values.reduce((total, value) => total + value, 0);
const within = (group, chosen) => chosen === null || group === chosen;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

const cellsByAspect = data.aspects.map(() => []);
for (const [aspect, group, period, mentions, ...split] of data.cells) {
  cellsByAspect[aspect].push({ group, period, mentions, split });
}
const quotes = data.quotes.map(([aspect, sentiment, group, period, pieces]) => ({
  aspect, sentiment, group, period, pieces,
  text: pieces.map(([, text]) => text).join("").toLowerCase(),
}));

function tally(aspect, group, period = null) {
  const cells = cellsByAspect[aspect].filter((c) => within(c.group, group) && within(c.period, period));
  return {
    aspect,
    name: data.aspects[aspect],
    mentions: sum(cells.map((cell) => cell.mentions)),
    split: SENTIMENTS.map((_, at) => sum(cells.map((cell) => cell.split[at]))),
  };
}

function reviewCount(group, period = null) {
  return sum(data.totals.filter(([g, p]) => within(g, group) && within(p, period)).map((row) => row[2]));
}

function ranking(rows, sentiment) {
  return rows
    .filter((row) => row.aspect !== data.implicit && row.mentions >= data.minReviews && row.split[sentiment])
    .sort((a, b) => b.split[sentiment] - a.split[sentiment] || a.mentions - b.mentions)
    .slice(0, RANKED);
}

Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, color: "#5f6b7a" });
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

function draw(id, config) {
  Chart.getChart(id)?.destroy();
  new Chart(byId(id), config);
}

function drawRanking(id, rows, sentiment) {
  const axis = (labels, extra) => ({
    type: "category", labels, offset: true, grid: { display: false }, border: { display: false }, ...extra,
  });
  const counts = rows.map((row) => `${number(row.split[sentiment])} of ${number(row.mentions)}`);
  draw(id, {
    type: "bar",
    data: {
      labels: rows.map((row) => row.name),
      datasets: [{
        data: rows.map((row) => row.split[sentiment]),
        backgroundColor: COLOURS[sentiment], borderRadius: 4, maxBarThickness: 22,
      }],
    },
    options: {
      indexAxis: "y",
      interaction: { mode: "index", axis: "y", intersect: false },
      onClick: (_, [bar]) => bar && openDetail(rows[bar.index].aspect, sentiment),
      onHover: (event, bars) => { event.native.target.style.cursor = bars.length ? "pointer" : ""; },
      plugins: {
        legend: { display: false },
        title: { display: !rows.length, text: `None among aspects with ${data.minReviews} or more reviews` },
        tooltip: { callbacks: { label: (item) => `${counts[item.dataIndex]} reviews. Click for quotes.` } },
      },
      scales: {
        x: { display: false, max: rows[0]?.split[sentiment] },
        y: axis(undefined, {
          // Chart.js would clip long names on a phone.
          afterFit: (scale) => { scale.width = 18 + 8.5 * Math.max(0, ...rows.map((row) => shortened(row.name).length)); },
          ticks: { color: "#1c2430", font: { size: 14 }, autoSkip: false, callback: (at) => shortened(rows[at].name) },
        }),
        counts: axis(counts, { axis: "y", position: "right", ticks: { autoSkip: false } }),
      },
    },
  });
}

function drawTrend(id, lines, group) {
  const totals = data.periods.map((_, period) => reviewCount(group, period));
  const datasets = lines.map(({ aspect, sentiment, label, colour }) => {
    const counts = data.periods.map((_, period) => tally(aspect, group, period).split[sentiment]);
    return {
      label: shortened(label), counts, borderColor: colour, backgroundColor: colour, borderWidth: 2, pointRadius: 2,
      spanGaps: true,
      data: counts.map((count, at) => (totals[at] ? (100 * count) / totals[at] : null)),
    };
  });
  const describe = ({ dataset, dataIndex: at }) =>
    `${dataset.label}: ${percent(dataset.counts[at], totals[at])} (${number(dataset.counts[at])} of ${reviews(totals[at])})`;
  draw(id, {
    type: "line",
    data: { labels: data.periods.map((period, at) => [period, `n=${number(totals[at])}`]), datasets },
    options: {
      interaction: { mode: "index", intersect: false },
      plugins: {
        legend: { position: "bottom", labels: { usePointStyle: true, boxHeight: 7 } },
        tooltip: { callbacks: { title: ([item]) => data.periods[item.dataIndex], label: describe } },
      },
      scales: {
        x: { grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 12 } },
        y: { beginAtZero: true, border: { display: false }, ticks: { maxTicksLimit: 6, callback: (v) => `${v}%` } },
      },
    },
  });
}

function showHeadline(complaints) {
  const total = reviewCount(state.group);
  const having = (sentiment) => sum(data.withSentiment.filter((_, g) => within(g, state.group)).map((row) => row[sentiment]));
  const card = (value, note, tone = "") => element("div", "", element("b", tone, value), element("span", "", note));
  const [top] = complaints;
  byId("headline").replaceChildren(
    card(number(total), "reviews"),
    card(percent(having(POSITIVE), total), `praise something (${reviews(having(POSITIVE))})`, "positive"),
    card(percent(having(NEGATIVE), total), `complain (${reviews(having(NEGATIVE))})`, "negative"),
    card(top?.name ?? "None", `top complaint${top ? ` (${reviews(top.split[NEGATIVE])})` : ""}`),
  );
}

function showComparison(complaints) {
  const totals = data.groups.map((_, group) => reviewCount(group));
  const counts = complaints.map(({ aspect }) => totals.map((_, group) => tally(aspect, group).split[NEGATIVE]));
  // Small groups get no colour of their own making: a few reviews prove little.
  const strength = (count, group) => count / (totals[group] + 2 * data.minReviews);
  const strongest = Math.max(1e-9, ...counts.flatMap((row) => row.map(strength)));
  const rows = complaints.map(({ aspect, name }, at) =>
    element("tr", "", element("th", "", name), ...counts[at].map((count, group) => {
      const cell = element("td", "", percent(count, totals[group]), element("small", "", `${number(count)}/${number(totals[group])}`));
      cell.style.background = `rgba(209, 73, 63, ${0.03 + (0.5 * strength(count, group)) / strongest})`;
      cell.onclick = () => openDetail(aspect, NEGATIVE, group);
      return cell;
    })));
  byId("compare").replaceChildren(element("tr", "", ...["", ...data.groups].map((name) => element("th", "", name))), ...rows);
}

function chips(aspect, sentiment, most) {
  // Opinions are counted over all groups, so a chosen group shows those of its own quotes.
  const own = () => quotes
    .filter((q) => q.aspect === aspect && q.sentiment === sentiment && q.group === detailGroup())
    .flatMap((q) => q.pieces.filter(([kind]) => kind === "o").map(([, text]) => text.toLowerCase()));
  const labels = detailGroup() === null
    ? data.opinions[aspect][sentiment].map(([opinion, count]) => (count > 1 ? `${opinion} ×${number(count)}` : opinion))
    : [...new Set(own())];
  return labels.slice(0, most).map((label) => element("span", `chip ${SENTIMENTS[sentiment]}`, label));
}

function aspectRow({ aspect, name, mentions, split }) {
  const parts = [NEGATIVE, NEUTRAL, POSITIVE].filter((sentiment) => split[sentiment]);
  const bar = element("span", "split", ...parts.map((sentiment) => {
    const part = element("span", SENTIMENTS[sentiment]);
    part.style.flex = split[sentiment];
    return part;
  }));
  const legend = parts.map((sentiment) => `${number(split[sentiment])} ${SENTIMENTS[sentiment]}`).join(" · ");
  const row = element("button", "aspect",
    element("span", "", element("b", "", name), element("small", "", reviews(mentions))),
    element("span", "", bar, element("small", "", legend)),
    element("span", "chips", ...(state.sentiment === null ? [NEGATIVE, POSITIVE] : [state.sentiment]).flatMap((s) => chips(aspect, s, 3))));
  row.onclick = () => openDetail(aspect, state.sentiment ?? (split[NEGATIVE] ? NEGATIVE : parts.at(-1)));
  return row;
}

function quoteBlock({ aspect, sentiment, group, period, pieces }) {
  const tags = { a: "b", o: "mark", "": "span" };
  const source = [data.aspects[aspect], data.by && data.groups[group], period].filter(Boolean).join(" · ");
  return element("blockquote", SENTIMENTS[sentiment],
    ...pieces.map(([kind, text]) => element(tags[kind], "", text)), element("footer", "", source));
}

let openGroup;
const detailGroup = () => (byId("detail").open ? openGroup : state.group);

function openDetail(aspect, sentiment, group = state.group) {
  openGroup = group;
  if (!byId("detail").open) byId("detail").showModal();
  const { name, mentions, split } = tally(aspect, group);
  byId("detail-title").textContent = group === null ? name : `${name}: ${data.groups[group]}`;
  byId("detail-note").textContent = `Mentioned in ${number(mentions)} of ${reviews(reviewCount(group))}`;
  byId("detail-tabs").replaceChildren(...[NEGATIVE, POSITIVE, NEUTRAL].map((tab) => {
    const button = element("button", "", `${TAB_NAMES[tab]} ${number(split[tab])} (${percent(split[tab], mentions)})`);
    button.setAttribute("aria-pressed", tab === sentiment);
    button.onclick = () => openDetail(aspect, tab, group);
    return button;
  }));
  byId("detail-opinions").replaceChildren(...chips(aspect, sentiment, RANKED));
  if (data.periods.length) {
    const line = (s) => ({ aspect, sentiment: s, label: TAB_NAMES[s], colour: COLOURS[s] });
    drawTrend("detail-trend", [NEGATIVE, POSITIVE].map(line), group);
  }
  const chosen = quotes.filter((q) => q.aspect === aspect && q.sentiment === sentiment && within(q.group, group)).slice(0, 60);
  const note = chosen.length < split[sentiment] ? `A random ${chosen.length} of ${reviews(split[sentiment])}` : "";
  byId("detail-quotes").replaceChildren(element("p", "muted", note), ...chosen.map(quoteBlock));
}

function render() {
  const { group, sentiment, query } = state;
  const rows = data.aspects.map((_, aspect) => tally(aspect, group)).filter((row) => row.mentions);
  const complaints = ranking(rows, NEGATIVE);
  showHeadline(complaints);
  byId("rankings").hidden = byId("context").hidden = Boolean(query);
  drawRanking("complaints", complaints, NEGATIVE);
  drawRanking("praise", ranking(rows, POSITIVE), POSITIVE);
  if (data.periods.length) {
    const line = ({ aspect, name }, at) => ({ aspect, sentiment: NEGATIVE, label: name, colour: LINE_COLOURS[at] });
    drawTrend("trend", complaints.slice(0, LINE_COLOURS.length).map(line), group);
  }
  if (data.by) showComparison(complaints);

  const matches = query ? quotes.filter((q) => within(q.group, group) && within(q.sentiment, sentiment) && q.text.includes(query)) : [];
  const isNamed = (row) => row.name.toLowerCase().includes(query);
  const hasOpinion = (row) => data.opinions[row.aspect].flat().some(([opinion]) => opinion.includes(query));
  const size = (row) => (sentiment === null ? row.mentions : row.split[sentiment]);
  const listed = rows.filter((row) => size(row) && (isNamed(row) || hasOpinion(row))).sort((a, b) => size(b) - size(a));
  byId("aspects").replaceChildren(...listed.slice(0, state.shown).map(aspectRow));
  byId("aspects-note").textContent = listed.length ? "Select one to read its quotes" : "No aspect matches";
  byId("more").hidden = listed.length <= state.shown;
  byId("matches-section").hidden = !matches.length;
  byId("matches").replaceChildren(...matches.slice(0, 50).map(quoteBlock));
}

function start() {
  const { by, periods, unit, undated, aspects, aspectCount } = data;
  const range = periods.length ? `${periods[0]} to ${periods.at(-1)}` : "";
  byId("subtitle").textContent = [reviews(reviewCount(null)), `${number(aspectCount)} aspects`, range].filter(Boolean).join(" · ");
  byId("trend-note").textContent = `Share of each ${unit}'s reviews with a top complaint${undated ? `; leaves out ${reviews(undated)} with no readable date` : ""}`;
  byId("compare-title").textContent = `Complaints by ${by}`;
  byId("method").textContent =
    `Every figure counts reviews. One that both praises and faults an aspect counts on both sides. Rankings need ${data.minReviews} reviews. ` +
    (aspects.length < aspectCount ? `The page holds the ${aspects.length} most mentioned aspects and a sample of quotes; the XLSX summary has every aspect. ` : "") +
    "A model found the aspects and opinions, so expect some errors.";
  byId("group").hidden = byId("compare-section").hidden = !by;
  byId("trend-section").hidden = byId("detail-chart").hidden = !periods.length;
  byId("group").append(new Option(`Every ${by}`, ""), ...data.groups.map((name, at) => new Option(name, at)));
  for (const name of ["group", "sentiment"]) {
    byId(name).onchange = ({ target }) => { state[name] = target.value ? Number(target.value) : null; render(); };
  }
  byId("search").oninput = ({ target }) => { state.query = target.value.trim().toLowerCase(); render(); };
  byId("more").onclick = () => { state.shown += 3 * PAGE_SIZE; render(); };
  byId("detail").onclick = ({ target, currentTarget, clientX, clientY }) => {
    const box = currentTarget.getBoundingClientRect();
    const outside = clientX < box.left || clientX > box.right || clientY < box.top || clientY > box.bottom;
    if (target === currentTarget && outside) currentTarget.close();
  };
  render();
}

start();
