'use strict';
// Draws the report from its data. Text enters the page only as text nodes, never as markup.
const data = JSON.parse(document.getElementById('data').textContent);

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter(child => child || child === 0));
  return node;
}
const html = (tag, attributes, ...children) =>
    fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes, ...children) =>
    fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
const text = (x, y, anchor, content, style = '') =>
    svg('text', {x, y, 'text-anchor': anchor, class: style}, content);
const table = (heads, rows) => html(
    'table', {}, html('tr', {}, heads.map(head => html('th', {}, head))),
    rows.map(cells => html('tr', {}, cells.map(cell => html('td', {}, cell)))));

function section(title, note, ...content) {
  document.body.append(html('section', {}, html('h2', {}, title), html('p', {}, note), content));
}

/** The first rows of a long table, and the others behind a click. */
function foldedTable(heads, rows, shown) {
  if (rows.length <= shown + 2) return table(heads, rows);
  const summary = html('summary', {}, `${rows.length - shown} more`);
  return [table(heads, rows.slice(0, shown)),
          html('details', {}, summary, table(heads, rows.slice(shown)))];
}

function number(x, digits = 2) {
  if (!Number.isFinite(x)) return '–';
  if (x !== 0 && (Math.abs(x) < 0.01 || Math.abs(x) >= 1e6)) return x.toExponential(digits - 1);
  return String(Number(x.toPrecision(digits)));
}
const whole = x => x.toLocaleString('en');
const percent = share => `${(100 * share).toFixed(1)}%`;
const duration = s => s < 1e-3 ? `${number(s * 1e6, 3)} µs` : `${number(s * 1e3, 3)} ms`;
const visible = label => label.replace(/ /g, '␣').replace(/\n/g, '↵').replace(/\t/g, '⇥');

/** Maps the range of `values` onto [from, to], and offers round numbers within it. */
function scale(values, from, to) {
  let low = Math.min(...values), high = Math.max(...values);
  if (low === high) [low, high] = [low - 1, high + 1];
  const place = x => from + (to - from) * (x - low) / (high - low);
  const unit = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = unit * [1, 2, 5, 10].find(factor => (high - low) / (unit * factor) <= 7);
  place.ticks = [];
  for (let i = Math.ceil(low / step); i * step <= high; ++i) place.ticks.push(i * step);
  return place;
}

function showSummary() {
  document.title = `${data.run} · fusegrad`;
  const losses = data.metrics.map(m => m.val_loss).filter(Number.isFinite);
  const best = losses.length > 0 && Math.min(...losses);
  const facts = [
    ['best validation loss', best !== false && best.toFixed(4)],
    ['perplexity', best !== false && number(Math.exp(best), 4)],
    ['steps', data.metrics.length > 0 && whole(data.metrics.at(-1).step)],
    ['parameters', data.parameter_count && whole(data.parameter_count)],
    ['tokens in the vocabulary', whole(data.vocabulary)],
  ].filter(([, value]) => value);
  const about = [
    `The ${data.model} model`, data.saved_step && ` as it was at step ${whole(Number(data.saved_step))}`,
    data.data ? `, examined on ${data.data}.` :
                '. Its data was not found: name a file after the run to see inside the model.'];
  document.body.append(html('h1', {}, data.run), html('p', {}, about), html('div', {class: 'row'},
      facts.map(([name, value]) => html('div', {class: 'fact'}, html('b', {}, value), name))));
}

function showCurves() {
  if (data.metrics.length < 2) return;
  const curves = [['loss', 'training', 'first'], ['val_loss', 'validation', 'second']].map(
      ([key, name, style]) => ({name, style, points: data.metrics.filter(
          m => Number.isFinite(m[key])).map(m => [m.step, m[key]])})).filter(c => c.points.length);
  const points = curves.flatMap(curve => curve.points);
  const x = scale([0, ...points.map(p => p[0])], 56, 970), y = scale(points.map(p => p[1]), 300, 28);
  section('Loss', 'In nats a token, by step. The training loss is a moving average.',
      svg('svg', {class: 'chart', viewBox: '0 0 1000 336'},
          y.ticks.map(t => [svg('line', {class: 'rule', x1: 56, x2: 970, y1: y(t), y2: y(t)}),
                            text(48, y(t) + 4, 'end', number(t, 4))]),
          x.ticks.map(t => text(x(t), 326, 'middle', whole(t))),
          curves.map(({name, style, points}, i) => [
            svg('polyline', {class: style, points: points.map(p => [x(p[0]), y(p[1])]).join(' ')}),
            points.map(([step, loss]) => svg('circle',
                {class: style, cx: x(step), cy: y(loss), r: 3, opacity: points.length < 30 ? 1 : 0},
                svg('title', {}, `${name}, step ${whole(step)}: ${loss.toFixed(4)}`))),
            text(800 + 80 * i, 12, 'start', `— ${name}`, style)])));
}

function showSamples() {
  if (data.samples.length === 0) return;
  const verdict = line => line.copied === undefined ? '' : line.copied ? 'copied' : 'new';
  const lines = data.samples.flat().filter(verdict);
  const note = lines.length > 0 && [
    html('span', {class: 'new'}, `${lines.filter(line => !line.copied).length} new`), ', and ',
    html('span', {class: 'copied'}, `${lines.filter(line => line.copied).length} copied`),
    ` from ${data.data}, line by line.`];
  const isList = data.samples.length > 1 && data.samples.every(sample => sample.length === 1);
  section('Samples', note, isList ?
      html('div', {class: 'row'}, data.samples.map(([line]) => html('span', {class: 'chip'},
          line.text, html('small', {class: verdict(line)}, verdict(line))))) :
      data.samples.map(sample => html('pre', {}, sample.map(
          line => html('span', {class: verdict(line), title: verdict(line)}, `${line.text}\n`)))));
}

function showEmbedding() {
  const points = data.embedding;
  if (!points) return;
  const x = scale(points.map(p => p.x), 30, 900), y = scale(points.map(p => p.y), 450, 26);
  const boxes = points.map(p => ({left: x(p.x) - 2, right: x(p.x) + 2, base: y(p.y) + 4}));
  const labelFor = point => {  // on whichever side has room, if one does
    const label = visible(point.label), width = 9 * label.length;
    for (const [dx, dy] of [[6, 5], [-6 - width, 5], [-width / 2, -10], [-width / 2, 18]]) {
      const left = x(point.x) + dx, base = y(point.y) + dy;
      if (left < 0 || boxes.some(b => left < b.right && b.left < left + width &&
                                      Math.abs(base - b.base) < 13)) continue;
      boxes.push({left, right: left + width, base});
      return text(left, base, 'start', label, 'label');
    }
  };
  const which = points.length < data.vocabulary ? `${points.length} of the tokens` : 'The tokens';
  section('Embedding', `${which}, along the two directions in which their vectors differ most. ` +
      'Point at a dot for its label.',
      svg('svg', {class: 'chart', viewBox: '0 0 1000 476'},
          svg('rect', {class: 'rule', x: 1, y: 1, width: 998, height: 474, rx: 8}),
          points.map(p => svg('circle', {class: 'first', cx: x(p.x), cy: y(p.y), r: 2.5},
                              svg('title', {}, visible(p.label)))),
          points.map(labelFor)));
}

function attentionMap(rows, labels) {
  const name = i => visible(labels[i] ?? String(i));
  const short = i => [...name(i)].slice(0, 8).join('');
  const margin = 8 + 6 * Math.max(...rows.map((_, i) => short(i).length));
  const count = Math.max(rows.length, rows[0].length), cell = Math.max(9, (246 - margin) / count);
  const size = margin + cell * count + 1, middle = i => margin + cell * (i + 0.5) + 3;
  const keyLabel = i => short(i).length === 1 ? text(middle(i) - 3, margin - 4, 'middle', short(i), 'small') :
      svg('g', {transform: `translate(${middle(i)} ${margin - 4}) rotate(-90)`},
          text(0, 0, 'start', short(i), 'small'));
  return svg('svg', {width: size, height: size},
      svg('rect', {class: 'rule', x: margin, y: margin, width: cell * rows[0].length,
                   height: cell * rows.length}),
      rows[0].map((_, key) => keyLabel(key)),
      rows.map((row, query) => [
        text(margin - 4, middle(query), 'end', short(query), 'small'),
        row.map((share, key) => share > 0 && svg('rect',
            {class: 'first', x: margin + cell * key, y: margin + cell * query, width: cell,
             height: cell, opacity: (share / 100) ** 0.6},
            svg('title', {}, `${name(query)} → ${name(key)}: ${share}%`)))]));
}

function showAttention() {
  if (!data.attention?.length) return;
  section('Attention', 'One map for each head, on the start of one example. A row shows where ' +
      'that token looks.', data.attention.map(({name, heads, labels}) => [
        html('h3', {}, name),
        html('div', {class: 'row'}, heads.map(rows => attentionMap(rows, labels)))]));
}

function histogram({counts, low, high, mean, deviation}, style) {
  if (counts.length === 0) return 'not finite';
  const most = Math.max(...counts), width = 246 / counts.length;
  return svg('svg', {width: 250, height: 56},
      counts.map((count, i) => svg('rect', {class: style, x: i * width, width: width - 1,
                                            y: 42 - 40 * count / most, height: 40 * count / most})),
      svg('line', {class: 'rule', x1: 0, x2: 246, y1: 42.5, y2: 42.5}),
      text(0, 54, 'start', number(low), 'small'), text(246, 54, 'end', number(high), 'small'),
      text(123, 54, 'middle', `${number(mean)} ± ${number(deviation)}`, 'small'));
}

function distributions(tensors, lastHead, lastCell) {
  return foldedTable(['Tensor', 'Values', 'Gradients', lastHead], tensors.map(t => [
    [t.name, html('small', {}, t.shape)], histogram(t.values, 'first'),
    histogram(t.gradients, 'second'), lastCell(t)]), 14);
}

function showTensors() {
  if (!data.parameters) return;
  const hasTanh = data.activations.some(t => 'saturation' in t);
  section('Activations', ['On one batch, with the mean and the deviation.',
      hasTanh && ' A tanh beyond ±0.97 is saturated, and passes little gradient.'],
      distributions(data.activations, hasTanh && 'Saturated',
                    t => 'saturation' in t && percent(t.saturation)));
  section('Parameters', 'The last column is the size of one update at the highest learning rate, ' +
      'over that of the tensor.', distributions(data.parameters, 'Update / weight',
      t => data.update_ratios[t.name]?.toExponential(1) ?? '–'));
}

function showKernels() {
  if (!data.kernels?.length) return;
  const total = data.kernels.reduce((sum, kernel) => sum + kernel.seconds, 0);
  const kernels = data.kernels.map((k, place) => ({...k, place})).sort((a, b) => b.seconds - a.seconds);
  const bar = k => svg('svg', {width: 200, height: 14}, svg('rect',
      {class: 'first', width: 150 * k.seconds / kernels[0].seconds, y: 2, height: 10, rx: 2}),
      text(200, 11, 'end', percent(k.seconds / total)));
  section('Kernels', `A training step took ${duration(total)} on the machine that made this page. ` +
      'The slowest kernels come first.',
      foldedTable(['Kernel', 'Chief ops', 'Time', 'GFLOP/s', 'Share'], kernels.map(k => [
        k.place, k.ops, duration(k.seconds), (k.flops / k.seconds / 1e9).toFixed(1), bar(k)]), 12));
}

function showSettings() {
  section('Settings', '', html('div', {class: 'row'}, Object.entries(data.settings).map(
      ([name, value]) => html('span', {class: 'chip'}, `${name} `, html('b', {}, String(value))))));
}

for (const show of [showSummary, showCurves, showSamples, showEmbedding, showAttention, showTensors,
                    showKernels, showSettings]) show();
