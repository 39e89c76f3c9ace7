export interface ReportContext {
  readonly color: boolean;
  readonly columns: number;
  /** The project's root, relative to its repository and with forward slashes. By default they are the same. */
  readonly projectDirectory?: string;
}
