/** Headers built one at a time, as `memphis.headers()` gives them. */
export class MessageHeaders {
  readonly headers: Record<string, string> = Object.create(null) as Record<string, string>;

  add(key: string, value: string): this {
    this.headers[key] = value;
    return this;
  }
}
