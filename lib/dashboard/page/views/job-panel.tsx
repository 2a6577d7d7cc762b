import type { JSX } from 'preact';
import { useLayoutEffect, useRef } from 'preact/hooks';
import { counted } from '../../../counted.ts';
import type { JobDetail, JobExplanation, JobState, JobSummary, LogPage } from '../../../jobs/bodies.ts';
import { formatDuration, formatNumber } from '../../../report/format.ts';
import { Ago, Amounts, Badge, Facts, Loaded, type Tone } from '../parts/basics.tsx';
import { Panel } from '../parts/panel.tsx';
import { getJson, path } from '../state/http.ts';
import { asShown, JobLog } from '../state/job-log.ts';
import { pace, usePoll } from '../state/use-poll.ts';

const tones: Record<JobState, Tone> = {
  waiting: 'waiting',
  running: 'busy',
  succeeded: 'good',
  failed: 'bad',
  cancelled: 'plain',
};

export function JobBadge({ job }: { job: JobSummary }): JSX.Element {
  return <Badge tone={tones[job.state]}>{job.state}</Badge>;
}

export function runTime({ startedAt, endedAt }: JobSummary): string | undefined {
  return startedAt === undefined ? undefined : formatDuration((endedAt ?? Date.now()) - startedAt);
}

/** As it would be typed into a shell, so that the ends of each argument can be seen. */
function commandLine(command: readonly string[]): string {
  return command.map((word) => (/^[\w./=:,@%+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`)).join(' ');
}

function Output({ job }: { job: JobSummary }): JSX.Element {
  const polled = usePoll<JobLog>(job.id, pace.quickMs / 2, async (signal, log = new JobLog()) => {
    for (let more = !log.complete; more; ) {
      const page = await getJson<LogPage>(path`/jobs/v1/jobs/${job.id}/logs`, signal, { after: log.next });
      log.add(page);
      more = page.more;
    }
    return log;
  });
  const box = useRef<HTMLPreElement>(null);
  // Read before the new lines are drawn: a reader who has scrolled up stays there.
  const wasAtEnd = !box.current || box.current.scrollHeight - box.current.scrollTop - box.current.clientHeight < 4;
  useLayoutEffect(() => {
    if (wasAtEnd) box.current?.scrollTo({ top: box.current.scrollHeight });
  });
  return (
    <Loaded from={polled}>
      {({ lines, dropped, complete }) => (
        <>
          {dropped > 0 && (
            <p class="quiet">
              After {counted(dropped, 'earlier line')}, which <code>fairlead logs {job.id}</code> prints.
            </p>
          )}
          {/* biome-ignore lint/a11y/noNoninteractiveTabindex: it scrolls, so the keyboard must reach it */}
          <pre class="log" ref={box} role="log" aria-label="Output" tabIndex={0}>
            {lines.length === 0 && <span class="quiet">{complete ? 'The job wrote nothing.' : 'No output yet.'}</span>}
            {lines.map(({ task, stream, text }, index) => (
              <span key={dropped + index} class={stream === 'stdout' ? undefined : 'wanting'}>
                {job.count > 1 && <span class="quiet">[{task}] </span>}
                {`${asShown(text)}\n`}
              </span>
            ))}
          </pre>
        </>
      )}
    </Loaded>
  );
}

export function JobPanel({ id }: { id: string }): JSX.Element {
  const found = usePoll(id, pace.quickMs, async (signal) => {
    const job = await getJson<JobDetail>(path`/jobs/v1/jobs/${id}`, signal);
    const why =
      job.tasks.waiting > 0 ? await getJson<JobExplanation>(path`/jobs/v1/jobs/${id}/why`, signal) : undefined;
    return { job, waiting: why?.waiting ?? [] };
  });
  return (
    <Panel kind="Job" name={id} roomy>
      <Loaded from={found}>
        {({ job, waiting }) => (
          <>
            <p>
              <code>{commandLine(job.command)}</code>
            </p>
            <Facts
              of={[
                ['State', <JobBadge key="state" job={job} />],
                ['Exit status', job.exitCode],
                ['Message', job.message],
                ['Queue', job.queue || undefined],
                ['Each task', <Amounts key="task" of={job.resources} />],
                [
                  job.gang ? 'Gang' : 'Tasks',
                  Object.entries(job.tasks)
                    .flatMap(([state, count]) => (count > 0 ? [`${formatNumber(count)} ${state}`] : []))
                    .join(', '),
                ],
                ['Selector', job.selector],
                ['Hosts', [...new Set(job.running.map((task) => task.host))].join(', ') || undefined],
                ['Submitted', <Ago key="submitted" timeMs={job.submittedAt} />],
                ['Ran for', runTime(job)],
              ]}
            />
            {waiting.length > 0 && (
              <>
                <h3>Why it waits</h3>
                <ul class="reasons">
                  {waiting.map(({ message }) => (
                    <li key={message}>{message}</li>
                  ))}
                </ul>
              </>
            )}
            <h3>Output</h3>
            <Output job={job} />
          </>
        )}
      </Loaded>
    </Panel>
  );
}
