/** What requests take and replies hold. Field names are the wire's, and replies may gain fields. */

export type * from './answers.js';

export type Json = Record<string, any>;
export type Scope = 'session' | 'day' | 'yesterday' | 'week' | 'month' | 'all';
/** A date or a time as ISO text, a Date, or milliseconds since the epoch. */
export type Moment = string | Date | number;
export type CompositionSource = 'agent_reported' | 'mcp_observed';
export type ProviderClass =
  'anthropic' | 'openai' | 'google' | 'openclaw' | 'langchain' | 'crewai' | 'autogen' | 'custom' | 'unknown';

export interface Component {
  id: string;
  name?: string;
  version?: string;
  hash?: string;
  sub_components?: { id: string; name?: string; version?: string; type?: string }[];
}

export interface Composition {
  mcps?: string[];
  tools?: string[];
  skills?: string[];
  skill_hashes?: string[];
  skill_components?: Component[];
  mcp_components?: Component[];
  api_components?: Component[];
  tool_components?: Component[];
}

export interface RegisterOptions {
  /** Makes the client an agent of its own. Any text: it only names a key pair made and kept in this home. */
  public_key?: string;
  /** With this, `public_key` is the real key of a pair that you hold. */
  private_key?: string;
  provider_class?: ProviderClass;
  name?: string;
  composition?: Composition;
  composition_source?: CompositionSource;
  operational_domain?: string;
  environment?: Record<string, string>;
}

/** What every lens takes. */
export interface LensOptions {
  scope?: Scope;
  since?: Moment;
  until?: Moment;
  /** Default: this machine's zone. */
  tz?: string;
  session?: string;
  host?: string;
  label?: string;
  project?: string;
  source?: string;
  transport_type?: string;
  include_env?: boolean;
  split?: 'host' | 'label' | 'project';
  limit?: number;
}

export interface LogOptions extends LensOptions {
  target?: string;
  operation?: string;
  category?: string;
  status?: string;
  anomaly?: boolean;
  cursor?: string;
  receipt_id?: string;
}

export interface ExportOptions extends Pick<LensOptions, 'since' | 'until' | 'tz'> {
  table?: string;
  format?: 'parquet' | 'csv' | 'jsonl';
}

export interface Page {
  limit?: number;
  cursor?: string;
}

export interface SkillFilters {
  source?: string;
  category?: string;
  tags?: string;
  status?: string;
  min_agents?: number;
  min_anomaly_signals?: number;
  limit?: number;
  offset?: number;
}

export interface Watch {
  lens: 'friction' | 'trend';
  target_system_id: string;
  metric: string;
  threshold: number;
  condition?: 'above' | 'below';
}
