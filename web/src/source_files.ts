import {isRefusal, NOT_FOUND, type Subject} from './api';
import {messageOf} from './dom';
import {lastPart} from './words';

const MOST_FILES = 16;
const MOST_LETTERS_OF_A_LINE = 400;

/** The lines of a file as it was recorded, or else why they cannot be shown. */
export interface SourceFile {
  lines: string[];
  problem?: string;
  hasChanged?: boolean;
}

/** Caches recent files, including the fact that the server withholds one. Other failures are retried on the next request. */
export class SourceFiles {
  private readonly known = new Map<string, Promise<SourceFile>>();

  constructor(private readonly subject: Subject) {}

  get(url: string): Promise<SourceFile> {
    const file = this.known.get(url) ?? this.read(url);
    this.forget(url);
    this.known.set(url, file);
    if (this.known.size > MOST_FILES) this.forget([...this.known.keys()][0] ?? '');
    return file;
  }

  forget(url: string): void {
    this.known.delete(url);
  }

  private async read(url: string): Promise<SourceFile> {
    try {
      const {text, changed} = await this.subject.ask('source', {url});
      if (!changed) return {lines: text.split(/\r?\n/).map(line => line.slice(0, MOST_LETTERS_OF_A_LINE))};
      return {lines: [], hasChanged: true, problem: `${lastPart(url)} has changed since the recording. Its text is not shown, because the line numbers refer to the old version.`};
    } catch (error) {
      if (!isRefusal(error, NOT_FOUND)) this.forget(url);
      return {lines: [], problem: messageOf(error)};
    }
  }
}
