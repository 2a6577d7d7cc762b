import type { JSX } from 'preact';
import { formatAmount } from '../../../report/format.ts';

interface MeterProps {
  readonly type: string;
  readonly used: number;
  readonly ceiling: number;
  readonly guaranteed?: number | undefined;
}

/** A bar as long as the ceiling. What is used beyond the guarantee is paler, since it can be taken back. */
export function Meter({ type, used, ceiling, guaranteed }: MeterProps): JSX.Element {
  const percent = (value: number): string => `${Math.min(100, (100 * value) / (Math.max(ceiling, used) || 1))}%`;
  const promise = guaranteed === undefined ? '' : `, ${formatAmount(type, guaranteed)} guaranteed`;
  return (
    <span
      class="meter"
      role="img"
      aria-label={`${formatAmount(type, used)} of ${formatAmount(type, ceiling)} ${type}${promise}`}
    >
      <i class="borrowed" style={{ width: percent(used) }} />
      <i class={used > ceiling ? 'over' : 'used'} style={{ width: percent(Math.min(used, guaranteed ?? used)) }} />
      {guaranteed !== undefined && <i class="guarantee" style={{ left: percent(guaranteed) }} />}
    </span>
  );
}

/** A meter under its type and figures. */
export function LabelledMeter(props: MeterProps): JSX.Element {
  const { type, used, ceiling } = props;
  return (
    <div class="labelled-meter">
      <span>{type}</span>
      <span>
        {formatAmount(type, used)} <span class="quiet">of {formatAmount(type, ceiling)}</span>
      </span>
      <Meter {...props} />
    </div>
  );
}

export function MeterKey(): JSX.Element {
  return (
    <ul class="key">
      <li>
        <i class="used" /> used
      </li>
      <li>
        <i class="borrowed" /> borrowed
      </li>
      <li>
        <i class="guarantee" /> guarantee
      </li>
    </ul>
  );
}
