declare module 'dynalite' {
  import type { Server } from 'node:http';

  export default function dynalite(options?: { path?: string; createTableMs?: number }): Server;
}

declare module 'dynalite/db/index.js' {
  export interface Store {
    getTable(name: string, ...rest: unknown[]): void;
    readonly db: import('./disk-reclaimer.ts').Compactable & {
      open(): Promise<void>;
      get(key: string, done: (error: unknown, value?: unknown) => void): void;
      values(range: object): AsyncIterable<object>;
      createValueStream(range: object): import('node:stream').Readable;
      getSync(key: string): unknown;
    };
  }

  const stores: {
    create(options: object): Store;
    updateIndexes(
      store: Store,
      table: { GlobalSecondaryIndexes?: object[]; LocalSecondaryIndexes?: object[] },
      old: unknown,
      item: unknown,
      done: () => void,
    ): void;
    itemSize(item: object, compress: boolean, addMetaSize: boolean, rangeKey: string): number;
  };
  export default stores;
}

declare module 'dynalite/validations/index.js' {
  const validations: {
    toLowerFirst(name: string): string;
    checkValidations(input: object, types: object, custom: unknown, store: object): void;
  };
  export default validations;
}

declare module 'dynalite/db/*Parser.js' {
  const parser: { parse: import('./expression-cache.ts').Parse };
  export default parser;
}
