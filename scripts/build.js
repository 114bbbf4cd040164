import { execSync } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';

const root = join(import.meta.dirname, '..');

rmSync(join(root, 'dist'), { recursive: true, force: true });
execSync('npx --no -- tsc -p tsconfig.build.json', { cwd: root, stdio: 'inherit' });
