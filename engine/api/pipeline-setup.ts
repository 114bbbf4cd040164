import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { serialize } from 'node:v8';
import type { Backend, StationBackend } from '../backend/backend.js';
import type { SchemaInfo, SchemaType } from '../backend/pipeline.js';
import type { HopRunner } from '../pipeline/hop-runner.js';
import { checkNewSchema, withSchema } from '../pipeline/schemas/codecs.js';
import { schemaTextOf } from '../pipeline/schemas/schema-text.js';
import { invalid } from '../support/common-errors.js';
import { messageOf, RingstationError } from '../support/errors.js';
import { MODULE_RULES, type ModuleOptions, moduleReference } from './options/module-options.js';
import * as is from './options/rules.js';
import type { Publishers } from './publishers.js';

export interface SchemaOptions {
  schemaName: string;
  schemaType: SchemaType;
  /** The schema's text. JSON Schema and Avro also take the parsed object, and JSON Schema a zod 4 schema or the like. */
  schemaContent?: string | object;
  schemaFilePath?: string | URL;
  /** For Protobuf: the message type. By default the first in the file. */
  messageStructName?: string;
}

export interface StepOptions {
  stationName: string;
  name: string;
}

export interface FunctionOptions extends StepOptions, ModuleOptions {
  asJson?: boolean;
  parallelism?: number;
  maxAckTimeMs?: number;
}

export interface SinkOptions extends StepOptions {
  headerName?: string;
  toStation?: string;
  consumeFrom?: 'beginning' | 'end';
}

const MAX_SCHEMA_LENGTH = 1024 * 1024;
const DEFAULT_MAX_ACK_TIME_MS = 30 * 60_000;
const STEP_RULES = { stationName: is.name, name: is.name };
const SCHEMA_RULES = {
  schemaName: is.name,
  schemaType: is.oneOf<SchemaType>('json', 'protobuf', 'avro', 'graphql'),
  schemaContent: (value: unknown, name: string) =>
    Object(value) === value ? (value as object) : is.text(value, name),
  schemaFilePath: is.path,
  messageStructName: is.text,
};
const FUNCTION_RULES = {
  ...STEP_RULES,
  ...MODULE_RULES,
  asJson: is.boolean,
  parallelism: is.integer(1, 10_000),
  maxAckTimeMs: is.duration,
};
const SINK_RULES = {
  ...STEP_RULES,
  headerName: is.text,
  toStation: is.name,
  consumeFrom: is.oneOf('beginning', 'end'),
};

/** Checks and carries out the broker's calls about schemas, functions and sinks. */
export class PipelineSetup {
  readonly #backend: Backend;
  readonly #publishers: Publishers;
  readonly #hops: HopRunner;

  constructor(backend: Backend, publishers: Publishers, hops: HopRunner) {
    this.#backend = backend;
    this.#publishers = publishers;
    this.#hops = hops;
  }

  async createSchema(given: unknown): Promise<SchemaInfo> {
    const what = 'createSchema()';
    const options = is.checkOptions(what, given, SCHEMA_RULES);
    is.refuseBoth(options, 'schemaContent', 'schemaFilePath');
    const name = is.required(what, 'schemaName', options.schemaName);
    const type = is.required(what, 'schemaType', options.schemaType);
    const schema =
      options.schemaContent ??
      (await readSchemaFile(is.required(what, 'schemaContent or schemaFilePath', options.schemaFilePath)));
    const text =
      typeof schema === 'string' ? schema : withSchema({ name, type }, () => schemaTextOf(type, schema));
    if (text.length > MAX_SCHEMA_LENGTH)
      throw invalid('A schema', `at most ${MAX_SCHEMA_LENGTH} characters`, text.length);
    // The same schema saved on another system is not a new version.
    const content = text
      .replace(/^\uFEFF/, '')
      .replaceAll(/\r\n?/g, '\n')
      .trimEnd();
    const source = { name, type, content, messageName: options.messageStructName ?? '' };
    if (content === '') throw new RingstationError('INVALID_SCHEMA', `The schema "${name}" is empty.`);
    checkNewSchema(source);
    return this.#backend.createSchema(source);
  }

  async activateSchema(given: unknown): Promise<SchemaInfo> {
    const what = 'activateSchema()';
    const { name, version } = is.checkOptions(what, given, { name: is.name, version: is.integer(1) });
    return this.#backend.activateSchema(
      is.required(what, 'name', name),
      is.required(what, 'version', version),
    );
  }

  async attachSchema(given: unknown): Promise<void> {
    const { stationName, name: schemaName } = stepOf(
      'attachSchema()',
      is.checkOptions('attachSchema()', given, STEP_RULES),
    );
    const station = await this.#publishers.openStation(stationName, { schemaName });
    await station.update({ schemaName });
  }

  async detachSchema(given: unknown): Promise<void> {
    const { stationName } = is.checkOptions('detachSchema()', given, { stationName: is.name });
    await (
      await this.#existing(is.required('detachSchema()', 'stationName', stationName))
    ).update({ schemaName: '' });
  }

  async attachFunction(given: unknown): Promise<void> {
    const what = 'attachFunction()';
    const options = is.checkOptions(what, given, FUNCTION_RULES);
    const { stationName, name } = stepOf(what, options);
    const { url, exportName, inputs = {} } = moduleReference(what, options);
    const { asJson = false, parallelism, maxAckTimeMs = DEFAULT_MAX_ACK_TIME_MS } = options;
    const definition = {
      name,
      id: randomBytes(6).toString('hex'),
      url,
      exportName,
      inputs: stored(inputs),
      asJson,
      parallelism,
      maxAckTimeMs,
    };
    await this.#hops.prove(stationName, definition);
    await (await this.#publishers.openStation(stationName)).attachFunction(definition);
  }

  async detachFunction(given: unknown): Promise<void> {
    const { stationName, name } = stepOf(
      'detachFunction()',
      is.checkOptions('detachFunction()', given, STEP_RULES),
    );
    await (await this.#existing(stationName)).detachFunction(name);
  }

  async attachSink(given: unknown): Promise<void> {
    const what = 'attachSink()';
    const options = is.checkOptions(what, given, SINK_RULES);
    const { stationName, name } = stepOf(what, options);
    const { headerName, toStation, consumeFrom } = options;
    is.refuseBoth(options, 'headerName', 'toStation');
    is.required(what, 'headerName or toStation', headerName ?? toStation);
    if (toStation === stationName) throw invalid('toStation', 'another station', toStation);
    await (
      await this.#publishers.openStation(stationName)
    ).attachSink({ name, headerName, toStation }, consumeFrom === 'beginning');
  }

  async detachSink(given: unknown): Promise<void> {
    const { stationName, name } = stepOf('detachSink()', is.checkOptions('detachSink()', given, STEP_RULES));
    await (await this.#existing(stationName)).detachSink(name);
  }

  async #existing(name: string): Promise<StationBackend> {
    const station = await this.#backend.findStation(name);
    if (!station) throw new RingstationError('NOT_FOUND', `There is no station "${name}".`);
    return station;
  }
}

function stepOf(what: string, { stationName, name }: Partial<StepOptions>): StepOptions {
  return {
    stationName: is.required(what, 'stationName', stationName),
    name: is.required(what, 'name', name),
  };
}

function stored(inputs: unknown): string {
  try {
    return serialize(inputs).toString('base64');
  } catch {
    throw invalid('inputs', 'data that can be saved with the attachment, without shared memory', inputs);
  }
}

async function readSchemaFile(path: string): Promise<string> {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(await readFile(path));
  } catch (cause) {
    throw new RingstationError(
      'INVALID_SCHEMA',
      `Could not read ${path} as UTF-8 text: ${messageOf(cause)}`,
      { cause },
    );
  }
}
