import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { load } from 'js-yaml';

const KEYWORDS = ['and', 'or', 'unless', 'offset'];
const all = (text: string, pattern: RegExp) => [...text.matchAll(pattern)];

/** The rules of deploy/alerts.yml, each with the series that it selects and the labels that it goes by. */
export function alertRules() {
  const { groups } = load(readFileSync(join(__dirname, '../../deploy/alerts.yml'), 'utf8')) as { groups };
  return groups
    .flatMap(({ rules }) => rules)
    .map((rule) => {
      const grouping = /\bby \((.*?)\)/g;
      const grouped = all(rule.expr, grouping).flatMap(([, names]) => names.split(', '));
      const shown = all(JSON.stringify(rule.annotations), /\$labels\.(\w+)/g).map(([, name]) => name);
      // Any other word that no parenthesis follows is a metric.
      const selectors = all(rule.expr.replace(grouping, ''), /\b([a-z_]\w*)\b(?!\s*\()(?:\{(.*?)\})?/gi)
        .filter(([word]) => !KEYWORDS.includes(word))
        .map(([, metric, matchers = '']) => ({ metric, labels: labelsIn(matchers) }));
      return { ...rule, selectors, grouped, shown };
    });
}

/** Each series of a page of `/metrics`, with the labels and the series that Prometheus adds when it scrapes that. */
export function seriesIn(page: string) {
  const target = { job: 'sessionlog', instance: 'host:9400' };
  return all(`${page}\nup 1`, /^(\w+)(?:\{(.*)\})? \S+$/gm).map(([, metric, labels = '']) => ({
    metric,
    labels: { ...labelsIn(labels), ...target },
  }));
}

function labelsIn(text: string): Record<string, string> {
  return Object.fromEntries(all(text, /([^\s,]+?)="(.*?)"/g).map(([, name, value]) => [name, value]));
}
