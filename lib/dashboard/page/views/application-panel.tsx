import type { JSX } from 'preact';
import type { ApplicationBody } from '../../../api/bodies.ts';
import { counted } from '../../../counted.ts';
import type { ApplicationState } from '../../../protocol/values.ts';
import { formatNumber } from '../../../report/format.ts';
import { Ago, Amounts, Badge, Empty, Facts, Loaded, type Tone } from '../parts/basics.tsx';
import { Panel } from '../parts/panel.tsx';
import { Table } from '../parts/table.tsx';
import { readApplication } from '../state/rest.ts';
import { linkTo } from '../state/route.ts';
import type { Scope } from '../state/scope.ts';
import { pace, usePoll } from '../state/use-poll.ts';
import { AllReasons } from './waiting.tsx';

const tones: Partial<Record<ApplicationState, Tone>> = {
  Running: 'busy',
  Completed: 'good',
  Failing: 'bad',
  Failed: 'bad',
  Rejected: 'bad',
};

export function StateBadge({ state = 'New' }: { state: ApplicationState | undefined }): JSX.Element {
  return <Badge tone={tones[state]}>{state}</Badge>;
}

function Details({
  scope: { route, place },
  application,
}: {
  scope: Scope;
  application: ApplicationBody;
}): JSX.Element {
  const {
    applicationID,
    queueName,
    allocations = [],
    allocationCount = 0,
    pendingAsks = 0,
    stateLog = [],
  } = application;
  return (
    <>
      <Facts
        of={[
          ['State', <StateBadge key="state" state={application.applicationState} />],
          ['Rejected because', application.rejectedMessage],
          [
            'Queue',
            <a key="queue" href={linkTo(route, 'queues', { open: queueName })}>
              {queueName}
            </a>,
          ],
          ['User', application.user],
          ['Groups', application.groups?.join(', ')],
          ['Holds', <Amounts key="holds" of={application.usedResource} />],
          ['Waits for', <Amounts key="waits" of={application.pendingResource} />],
        ]}
      />
      {pendingAsks > 0 && (
        <>
          <h3>Why it waits</h3>
          <AllReasons place={place} applicationID={applicationID} />
        </>
      )}
      {allocations.length > 0 && (
        <>
          <h3>
            {allocations.length < allocationCount && `${formatNumber(allocations.length)} of `}
            {counted(allocationCount, 'allocation')}
          </h3>
          <Table
            rows={allocations}
            step={20}
            keyOf={(placed) => placed.allocationKey}
            columns={[
              {
                title: 'Key',
                cell: (placed) => (
                  <>
                    {placed.allocationKey} {placed.placeholder && <Badge>placeholder</Badge>}{' '}
                    {placed.preempted && <Badge tone="bad">preempted</Badge>}
                  </>
                ),
              },
              { title: 'Node', cell: ({ nodeId }) => <a href={linkTo(route, 'nodes', { open: nodeId })}>{nodeId}</a> },
              { title: 'Holds', cell: (placed) => <Amounts of={placed.resource} /> },
            ]}
          />
        </>
      )}
      <h3>History</h3>
      <Facts
        of={[{ applicationState: 'Submitted', time: application.submissionTime ?? 0 }, ...stateLog.slice(-10)].map(
          ({ applicationState, time }) => [
            applicationState,
            <Ago key={applicationState} timeMs={Number(time) / 1e6} />,
          ],
        )}
      />
    </>
  );
}

interface ApplicationPanelProps {
  readonly scope: Scope;
  readonly applicationID: string;
  /** Its row in the list, which is all that there is of an application that has ended. */
  readonly listed: ApplicationBody | undefined;
}

export function ApplicationPanel({ scope, applicationID, listed }: ApplicationPanelProps): JSX.Element {
  const live = usePoll(applicationID, pace.quickMs, (signal) => readApplication(scope.place, applicationID, signal));
  return (
    <Panel kind="Application" name={applicationID}>
      <Loaded from={live}>
        {(found) => {
          const application = found ?? listed;
          if (application) return <Details scope={scope} application={application} />;
          return <Empty title="Not active">If it has ended, look among the completed or rejected applications.</Empty>;
        }}
      </Loaded>
    </Panel>
  );
}
