import { expect, it } from 'vitest';
import { renderCsv } from '../../../lib/cli/csv.ts';
import { planRedrive } from '../../../lib/cli/redrive.ts';
import { renderTable } from '../../../lib/cli/table.ts';

it('aligns a table, and shows control characters as escapes', () => {
  expect(
    renderTable(
      ['NAME', 'N'],
      [
        ['a\x1b[2J\n\u202e', 1],
        ['', 20],
      ],
    ).split('\n'),
  ).toEqual(['NAME                    N', 'a\\u001b[2J\\u000a\\u202e  1', '-                       20']);
});

it('keeps names as text in CSV, and writes numbers in full', () => {
  expect(renderCsv([['=1+1', ' @x', '-2', 'a,"b"\nc', 1e21, 0.5]])).toBe(
    `"'=1+1","' @x","'-2","a,""b""\nc",1000000000000000000000,0.5\r\n`,
  );
});

const letter = (body, fields = {}) => ({ id: 'L', rmID: 'rm', untrusted: false, body, ...fields });
const resync = '{"type":"ResyncRequest","id":"old","body":{"rmID":"rm"}}';

it('redrives under a new id, in the epoch of the request or else of its refusal', () => {
  const plan = (body) => planRedrive(letter(body, { epoch: 4 }), { isNamed: false }).request;
  expect(plan(resync)).toMatchObject({ id: 'redrive-L', epoch: 4 });
  expect(plan(resync.replace('{', '{"epoch":2,'))).toMatchObject({ id: 'redrive-L', epoch: 2 });
});

it('keeps every digit of a long integer, and leaves text alone', () => {
  const item = '{"applicationID":"\\" 9007199254740993","executionTimeoutMilliSeconds":9007199254740993}';
  const body = `{"type":"ApplicationRequest","body":{"rmID":"rm","new":[${item}]}}`;
  expect(planRedrive(letter(body), { isNamed: false }).request.body.new).toEqual([
    { applicationID: '" 9007199254740993', executionTimeoutMilliSeconds: '9007199254740993' },
  ]);
});

it.each([
  ['an untrusted sender', letter(resync, { untrusted: true })],
  ["another cluster's sender", letter(resync, { rmID: 'other' })],
  ['a registration', letter('{"type":"RegisterResourceManagerRequest","body":{"rmID":"rm"}}')],
])('redrives a letter of %s only if it is named', (_, risky) => {
  expect(planRedrive(risky, { isNamed: false })).toHaveProperty('obstacle');
  expect(planRedrive(risky, { isNamed: true })).toHaveProperty('request');
});
