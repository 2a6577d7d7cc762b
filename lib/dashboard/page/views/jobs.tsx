import type { JSX } from 'preact';
import type { JobPage, JobSummary } from '../../../jobs/bodies.ts';
import { formatNumber } from '../../../report/format.ts';
import { Ago, Amounts, Card, Empty, Loaded } from '../parts/basics.tsx';
import { Pager, Select, usePages } from '../parts/controls.tsx';
import { type Column, Table } from '../parts/table.tsx';
import { getJson, nullOn } from '../state/http.ts';
import { linkOpening, type Route } from '../state/route.ts';
import { pace, usePoll } from '../state/use-poll.ts';
import { choose } from '../state/use-route.ts';
import { JobBadge, JobPanel, runTime } from './job-panel.tsx';

function columnsFor(route: Route): Column<JobSummary>[] {
  const essentials: Column<JobSummary>[] = [
    { title: 'Job', look: 'tight', cell: ({ id }) => <a href={linkOpening(route, id)}>{id}</a> },
    { title: 'State', look: 'tight', cell: (job) => <JobBadge job={job} /> },
    { title: 'Command', cell: (job) => <code>{job.title}</code> },
  ];
  if (route.open) return essentials;
  return [
    ...essentials,
    { title: 'Queue', cell: (job) => job.queue },
    { title: 'Each task', cell: (job) => <Amounts of={job.resources} /> },
    {
      title: 'Succeeded',
      look: 'number',
      cell: (job) => `${formatNumber(job.tasks.succeeded)} of ${formatNumber(job.count)}`,
    },
    { title: 'Submitted', look: 'number', cell: (job) => <Ago timeMs={job.submittedAt} /> },
    { title: 'Ran for', look: 'number', cell: (job) => runTime(job) ?? <span class="quiet">–</span> },
  ];
}

export function JobsView({ route }: { route: Route }): JSX.Element {
  const show = route.show === 'unfinished' ? route.show : '';
  const pages = usePages(show);
  const query = { limit: 25, after: pages.after, active: show ? '' : undefined };
  const page = usePoll(JSON.stringify(query), pace.quickMs, (signal) =>
    nullOn(401, getJson<JobPage>('/jobs/v1/jobs', signal, query)),
  );
  if (page.data === null) {
    return (
      <Empty title="Jobs are private">
        Commands and logs are shown only to their owner. Run <code>fairlead dashboard</code> and open the link that it
        prints.
      </Empty>
    );
  }
  const tools = (
    <Select
      label="Show"
      value={show}
      options={[
        ['', 'All'],
        ['unfinished', 'Unfinished'],
      ]}
      onChoose={(chosen) => choose({ show: chosen })}
    />
  );
  return (
    <>
      <div class="content">
        <Card title="Your jobs" note="newest first" tools={tools}>
          <Loaded from={page}>
            {(loaded) =>
              loaded?.jobs.length ? (
                <Table rows={loaded.jobs} columns={columnsFor(route)} keyOf={(job) => job.id} current={route.open} />
              ) : (
                <Empty title={show ? 'No unfinished jobs' : 'No jobs yet'}>
                  Try <code>fairlead run -- echo hello</code>.
                </Empty>
              )
            }
          </Loaded>
          <Pager pages={pages} nextAfter={page.data?.next} />
        </Card>
      </div>
      {route.open && <JobPanel key={route.open} id={route.open} />}
    </>
  );
}
