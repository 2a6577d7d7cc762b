import type { JSX } from 'preact';
import type { Accounting } from '../../../protocol/events.ts';
import { amountOf, formatAmount } from '../../../report/format.ts';
import { Card, Empty, Loaded } from '../parts/basics.tsx';
import { Meter } from '../parts/meter.tsx';
import { Table } from '../parts/table.tsx';
import { readAccounting } from '../state/rest.ts';
import type { Scope } from '../state/scope.ts';
import { pace, usePoll } from '../state/use-poll.ts';

function Ledger({
  subject,
  entries,
  type,
}: {
  subject: string;
  entries: Accounting['users'];
  type: string;
}): JSX.Element {
  const rows = Object.entries(entries)
    .map(([name, { resourceSeconds }]) => ({ name, hours: (amountOf(resourceSeconds, type) ?? 0) / 3600 }))
    .filter((row) => row.hours > 0)
    .sort((a, b) => b.hours - a.hours);
  const most = rows[0]?.hours ?? 0;
  return (
    <Card title={`By ${subject.toLowerCase()}`} note="to date, running work included">
      {rows.length === 0 ? (
        <Empty title={`No ${type} used yet`} />
      ) : (
        <Table
          rows={rows}
          step={50}
          keyOf={(row) => row.name}
          columns={[
            { title: subject, cell: (row) => row.name },
            {
              title: 'Against the largest',
              look: 'wide',
              cell: (row) => <Meter type={type} used={row.hours} ceiling={most} />,
            },
            { title: `${type} × hours`, look: 'number', cell: (row) => formatAmount(type, row.hours) },
          ]}
        />
      )}
    </Card>
  );
}

export function AccountingView({ place, type }: Scope): JSX.Element {
  const accounting = usePoll('accounting', pace.slowMs, (signal) => readAccounting(place, signal));
  return (
    <div class="content">
      <Loaded from={accounting}>
        {({ queues, users }) => (
          <div class="columns even">
            <Ledger subject="Queue" entries={queues} type={type} />
            <Ledger subject="User" entries={users} type={type} />
          </div>
        )}
      </Loaded>
    </div>
  );
}
