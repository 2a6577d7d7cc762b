import { type PlatformOptions, startPlatform } from '../../lib/local/platform.ts';
import { cleanUpLater } from './cleanup.ts';
import { localSqs } from './sqs.ts';
import { tempDir } from './temp.ts';

/** The local SQS, EventBridge and DynamoDB in this process, with no functions on them. */
export async function testPlatform(options: Partial<PlatformOptions> = {}) {
  const platform = await startPlatform({ port: 0, ...options, dataDir: options.dataDir ?? tempDir() });
  cleanUpLater(() => platform.stop());
  return { platform, sqs: localSqs(platform.url) };
}
