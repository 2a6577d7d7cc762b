import type { Request } from '../protocol/requests.ts';

/** Why a request does not belong to the current epoch, and the one it does belong to. */
export function epochMismatch(
  { epoch, since }: { readonly epoch: number; readonly since: number },
  request: { readonly epoch?: number; readonly sentAt: number },
): { reason: string; epoch: number } | undefined {
  // Zero is what a protobuf library writes for "not set".
  if (!request.epoch) {
    if (request.sentAt >= since) return undefined;
    return {
      reason: `epoch: the request was sent before the registration that began epoch ${epoch}`,
      epoch: epoch - 1,
    };
  }
  if (request.epoch === epoch) return undefined;
  return {
    reason: `epoch: the request is for epoch ${request.epoch}, and the cluster is in epoch ${epoch}`,
    epoch: request.epoch,
  };
}

/** An RM may register with an epoch from an earlier table, and to ask whether it is registered does no harm. */
export function isExemptFromEpoch(request: Request, epoch: number): boolean {
  return request.type === 'RegisterResourceManagerRequest' && (request.ifAbsent || (request.epoch ?? 0) > epoch);
}
