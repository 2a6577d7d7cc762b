// Writes schemas/ from the validators: npm run schemas
import { writeFileSync } from 'node:fs';
import { packagePath } from '../lib/package-root.ts';
import { schemaFiles } from '../lib/protocol/schemas/files.ts';

for (const [name, text] of Object.entries(schemaFiles())) writeFileSync(packagePath('schemas', name), text);
