import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import uPlot from 'uplot';
import { formatAmount, formatNumber, unitFor } from '../../../report/format.ts';
import type { Band } from '../state/usage-history.ts';

/** Middle tones, which hold on both the light and the dark page. */
const colours = ['#2f93a7', '#6f7fd8', '#5aa872', '#e0a03c', '#c9729f', '#a58562', '#8995a1'];
const spanMsMin = 60_000;

interface ChartProps {
  readonly label: string;
  /** The resource type, which sets the unit. */
  readonly type: string;
  readonly timesMs: readonly number[];
  readonly bands: readonly Band[];
  /** The axis reaches at least this high. */
  readonly top?: number;
}

function clock(timeMs: number, withSeconds: boolean): string {
  return new Date(timeMs).toLocaleTimeString([], { hourCycle: 'h23', timeStyle: withSeconds ? 'medium' : 'short' });
}

/** Running totals, top band first, so that each lower band is painted over the one above. */
function stack(bands: readonly Band[], unitSize: number): number[][] {
  const totals: number[][] = [];
  for (const { values } of bands) totals.unshift(values.map((value, at) => value / unitSize + (totals[0]?.[at] ?? 0)));
  return totals;
}

interface Live {
  top: number;
  suffix: string;
}

function options(element: HTMLElement, bandCount: number, live: Live, onPoint: (at?: number) => void): uPlot.Options {
  const axis = {
    stroke: () => getComputedStyle(element).color,
    font: `11px ${getComputedStyle(element).fontFamily}`,
    ticks: { show: false },
  };
  const series = Array.from({ length: bandCount }, (_, index): uPlot.Series => {
    const colour = colours[bandCount - 1 - index] ?? '';
    return { stroke: colour, fill: `${colour}70`, width: 1.5, points: { show: false } };
  });
  return {
    width: element.clientWidth,
    height: element.clientHeight,
    ms: 1,
    padding: [8, 26, 0, 0],
    legend: { show: false },
    cursor: { y: false, drag: { x: false }, points: { show: false } },
    series: [{}, ...series],
    bands: series.slice(1).map((_, index) => ({ series: [index + 1, index + 2] })),
    scales: {
      x: {
        range: ({ data: [times] }) => [
          times[0] ?? 0,
          Math.max(times[times.length - 1] ?? 0, (times[0] ?? 0) + spanMsMin),
        ],
      },
      y: { range: (_, _least, most) => [0, Math.max(most, live.top) || 1] },
    },
    axes: [
      {
        ...axis,
        size: 26,
        space: 90,
        grid: { show: false },
        values: (_, ticks, _axis, _space, stepMs) => ticks.map((tick) => clock(tick, stepMs < 60_000)),
      },
      {
        ...axis,
        size: 54,
        space: 36,
        grid: { stroke: '#8995a12e', width: 1 },
        values: (_, ticks) => ticks.map((tick) => formatNumber(tick) + live.suffix),
      },
    ],
    hooks: { setCursor: [(plot) => onPoint(plot.cursor.idx ?? undefined)] },
  };
}

/** Stacked areas over time. The pointer or the arrow keys pick the moment that the legend reads out. */
export function Chart({ label, type, timesMs, bands, top = 0 }: ChartProps): JSX.Element {
  const holder = useRef<HTMLDivElement>(null);
  const plot = useRef<uPlot>(null);
  const live = useRef<Live>({ top: 0, suffix: '' }).current;
  const [picked, setPicked] = useState<number>();

  useLayoutEffect(() => {
    const element = holder.current;
    if (!element) return;
    const made = new uPlot(options(element, bands.length, live, setPicked), [[], ...bands.map(() => [])], element);
    plot.current = made;
    const resizes = new ResizeObserver(() =>
      made.setSize({ width: element.clientWidth, height: element.clientHeight }),
    );
    resizes.observe(element);
    return () => {
      resizes.disconnect();
      made.destroy();
    };
  }, [bands.length]);

  useEffect(() => {
    const unit = unitFor(type, Math.max(top, ...(stack(bands, 1)[0] ?? [])));
    Object.assign(live, { top: top / unit.size, suffix: unit.suffix });
    const [times, totals] = [[...timesMs], stack(bands, unit.size)];
    if (times.length === 1) {
      // A lone sample has no width, and would leave the chart blank until the next.
      for (const values of totals) values.push(...values);
      times.push(...times.map((timeMs) => timeMs + 1000));
    }
    plot.current?.setData([times, ...totals]);
  }, [type, timesMs, bands, top]);

  const last = timesMs.length - 1;
  const at = Math.min(picked ?? last, last);
  const moment = picked === undefined ? 'now' : clock(timesMs[at] ?? 0, true);
  const readings = bands.map(({ name, values }) => ({ name, value: formatAmount(type, values[at] ?? 0) }));
  const step = (event: KeyboardEvent): void => {
    const to = new Map([
      ['ArrowLeft', at - 1],
      ['ArrowRight', at + 1],
      ['Home', 0],
      ['End', last],
    ]).get(event.key);
    const timeMs = timesMs[to ?? -1];
    if (timeMs === undefined) return;
    event.preventDefault();
    plot.current?.setCursor({ left: plot.current.valToPos(timeMs, 'x'), top: 0 });
    setPicked(to);
  };
  return (
    <div class="chart">
      <div
        class="plot"
        ref={holder}
        tabIndex={0}
        role="slider"
        aria-label={label}
        aria-valuemin={0}
        aria-valuemax={last}
        aria-valuenow={at}
        aria-valuetext={`${moment}: ${readings.map(({ name, value }) => `${name} ${value}`).join(', ')}`}
        onKeyDown={step}
        onBlur={() => plot.current?.setCursor({ left: -10, top: -10 })}
      />
      <ul class="key">
        {readings.map(({ name, value }, index) => (
          <li key={name}>
            <i style={{ background: colours[index] }} /> {name} <b>{value}</b>
          </li>
        ))}
        <li class="moment">{moment}</li>
      </ul>
    </div>
  );
}
