// Generated from the Python SDK's `acr_sdk.answers` by `python -m scripts.typescript_answers`.
// Null is "not measured", never zero. Answers may gain fields.

export interface Accepted {
  accepted: number;
  composition_last_updated_minutes_ago: number | null;
  receipt_ids: string[];
  skill_signals: CalledSkill[];
}

export interface Acknowledged {
  success: boolean;
  expires_in_days?: null;
}

export interface Activity {
  action?: string | null;
  archive?: Archive | null;
  days: Day[];
  state: 'insufficient' | 'real';
  total_interactions: number;
  value?: string | null;
}

export interface ActivityReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  as_of: string;
  days: Day[];
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  missing?: Missing | null;
  name: string;
  period_end: string;
  period_start: string | null;
  scope: string;
  served_from: string;
  session_id: string | null;
  split?: ActivitySplit;
  state: 'insufficient' | 'real';
  timezone: string;
  total_interactions: number;
  value?: string | null;
}

export interface Advice {
  action?: string | null;
  advice: Suggestion[];
  advice_count: number;
  already_decided?: string[];
  archive?: Archive | null;
  not_checked: Unchecked[];
  rules: ProposedRule[];
  snippets: Snippet[];
  state: 'insufficient' | 'real';
  value?: string | null;
}

export interface AdviceReport {
  action?: string | null;
  advice: Suggestion[];
  advice_count: number;
  agent_id: string;
  already_decided?: string[];
  archive?: Archive | null;
  as_of: string;
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  missing?: Missing | null;
  name: string;
  not_checked: Unchecked[];
  period_end: string;
  period_start: string | null;
  rules: ProposedRule[];
  scope: string;
  served_from: string;
  session_id: string | null;
  snippets: Snippet[];
  split?: AdviceSplit;
  state: 'insufficient' | 'real';
  timezone: string;
  value?: string | null;
}

export interface AgainstNetwork {
  action?: string | null;
  agent_count: number | null;
  baseline_median_ms: number | null;
  baseline_p95_ms: number | null;
  cohort: CohortBeside | null;
  compared_by: string | null;
  excess_ms: number | null;
  failure_rate: number | null;
  failure_verdict: string | null;
  incident: Incident | null;
  incident_failure_count: number;
  incident_slow_count: number;
  latency_ratio: number | null;
  latency_verdict: string | null;
  operations: OperationBeside[];
  state: 'insufficient' | 'real';
  summary: string;
  verdict: string | null;
  verdict_metric: string | null;
  verdict_text: string | null;
}

export interface Agent {
  agent_id: string;
  arch: string | null;
  client_type: string | null;
  composition_hash: string | null;
  created_at: string;
  device_class: string | null;
  last_active_at: string;
  name: string;
  operational_domain: string | null;
  platform: string | null;
  provider_class: string;
  shared_name: string | null;
  status: 'active' | 'expired';
  team: string | null;
  transport_type: string | null;
}

export interface Archive {
  call_count: number;
  first_day: string;
  is_included: boolean;
  last_day: string;
  note: string;
}

export interface Around {
  mark: Mark;
  measures: Measure[];
  other_marks: Mark[];
}

/** Has the one label that its list is named after. */
export interface Breakdown {
  activity_class?: string;
  category?: string;
  failure_count?: number;
  interaction_count?: number;
  interaction_purpose?: string;
  source?: string;
  target_type?: string;
  total_duration_ms?: number | null;
  transport?: string;
  wall_ms?: number | null;
}

export interface BriefedSystem {
  agent_population: number;
  anomaly_rate: number | null;
  anomaly_signal_count: number;
  failure_rate: number | null;
  name: string;
  type: string;
}

export interface Briefing {
  connected_systems: BriefedSystem[];
  skill_signals: SkillSignal[];
  state: 'degraded' | 'insufficient' | 'real';
}

/** `cost_usd` is what sending the tokens again cost beyond reading them from the cache. */
export interface CacheExpiries {
  cost_usd: number | null;
  expiry_count: number;
  project: string | null;
  resent_tokens: number;
  session_id: string;
}

export interface CallCounts {
  failure_rate: number | null;
  total_failures: number;
  total_interactions: number;
}

export interface CalledSkill {
  agent_count: number;
  anomaly_signal_count: number;
  anomaly_signal_rate: number | null;
  first_seen: string | null;
  interaction_count: number;
  last_updated: string | null;
  reporter_count: number;
  severity: 'critical' | 'high' | 'info' | 'low' | 'medium' | null;
  skill_hash: string | null;
  skill_name: string | null;
  target: string;
  first_seen_at?: string | null;
  last_updated_at?: string | null;
}

/** `result_tokens` counts each result once, and `carried_tokens` each time that it was sent. */
export interface Carried {
  carried_tokens: number;
  carry_cost_usd: number | null;
  largest_tokens: number | null;
  result_bytes: number;
  result_count: number;
  result_tokens: number;
  share_of_cost: number | null;
  share_of_input: number | null;
}

export interface CarriedOperation {
  carried_tokens: number;
  carry_cost_usd: number | null;
  largest_tokens: number | null;
  operation: string;
  result_bytes: number;
  result_count: number;
  result_tokens: number;
  share_of_cost: number | null;
  share_of_input: number | null;
}

export interface CarriedTarget {
  carried_tokens: number;
  carry_cost_usd: number | null;
  largest_tokens: number | null;
  operations: CarriedOperation[];
  result_bytes: number;
  result_count: number;
  result_tokens: number;
  share_of_cost: number | null;
  share_of_input: number | null;
  target: string;
}

export interface Cause {
  cost_usd: number | null;
  count: number | null;
  detail: string;
  is_upper_bound: boolean;
  kind: string;
  operation: string | null;
  share: number | null;
  target: string | null;
  time_ms: number | null;
  title: string;
}

export interface ChainCounts {
  agent_stability: number | null;
  distinct_patterns: number;
  inferred_chains: number;
  judged_chains: number;
  recovered_chains: number;
  total_chains: number;
}

export interface ChainPattern {
  avg_overhead_ms: number | null;
  frequency: number;
  pattern: string[];
  chain_pattern?: string[];
}

export interface Chains {
  avg_chain_length: number | null;
  chain_count: number;
  top_patterns: ChainPattern[];
  total_chain_overhead_ms: number | null;
}

export interface Change {
  after: number;
  after_count: number;
  basis: string;
  before: number;
  before_count: number;
  estimate: number;
  high: number;
  low: number;
  metric: string;
  operation: string | null;
  target: string;
  verdict: string;
}

export interface CheckedComponent {
  escalations: Escalation[];
  found: boolean;
  has_signals: boolean;
  id: string;
  is_superseded: boolean;
  kind: string;
  skill: KnownSkill | null;
  skill_hash: string | null;
  system: KnownSystem | null;
  target: string | null;
}

export interface CheckedComposition {
  components: CheckedComponent[];
  summary: Record<string, number>;
}

export interface Cohort {
  action?: string | null;
  as_of: string | null;
  cohort_size: number | null;
  provider_class: string;
  reason?: string;
  state: 'insufficient' | 'real';
  targets: CohortTarget[];
  total_interactions: number | null;
  window_days: number;
}

export interface CohortBaseline {
  agent_count: number | null;
  failure_rate: number | null;
  median_duration_ms: number | null;
  p95_duration_ms: number | null;
  provider_class: string;
}

export interface CohortBeside {
  agent_count: number | null;
  baseline_median_ms: number | null;
  failure_rate: number | null;
  latency_ratio: number | null;
  provider_class: string;
}

export interface CohortTarget {
  anomaly_rate: number | null;
  cohort_size: number;
  failure_rate: number | null;
  median_duration_ms: number | null;
  p95_duration_ms: number | null;
  target_system_id: string;
  target_system_type: string;
  total_interactions: number;
}

export interface ComparedOperation {
  current: PeriodFigures;
  failure_change: string | null;
  failure_rate_delta: number | null;
  latency_change: string | null;
  latency_change_ratio: number | null;
  operation: string;
  previous: PeriodFigures | null;
}

export interface ComparedTarget {
  current: PeriodFigures;
  failure_rate_delta: number | null;
  is_changed: boolean;
  latency_change_ratio: number | null;
  operations: ComparedOperation[];
  previous: PeriodFigures | null;
  target: string;
}

export interface Compensation {
  action?: string | null;
  archive?: Archive | null;
  patterns: RepeatedChain[];
  state: 'insufficient' | 'real';
  summary: ChainCounts;
  value?: string | null;
  window?: string;
  computed_at?: string;
}

export interface CompensationReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  as_of: string;
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  missing?: Missing | null;
  name: string;
  patterns: RepeatedChain[];
  period_end: string;
  period_start: string | null;
  scope: string;
  served_from: string;
  session_id: string | null;
  split?: CompensationSplit;
  state: 'insufficient' | 'real';
  summary: ChainCounts;
  timezone: string;
  value?: string | null;
  window?: string;
  computed_at?: string;
}

export interface CompositionDelta {
  agent_only: string[];
  last_observed_at: string | null;
  last_reported_at: string | null;
  mcp_only: string[];
}

export interface CompositionDiff {
  action?: string | null;
  archive?: Archive | null;
  built_in_targets: string[];
  counts: Record<string, number>;
  declared_and_used: DiffedTarget[];
  declared_but_unused: DiffedTarget[];
  declared_by_hash_only: string[];
  declared_source: string | null;
  declared_updated_at: string | null;
  state: 'insufficient' | 'real';
  used_but_undeclared: DiffedTarget[];
  value?: string | null;
  window_days: number | null;
}

export interface CompositionDiffReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  as_of: string;
  built_in_targets: string[];
  counts: Record<string, number>;
  declared_and_used: DiffedTarget[];
  declared_but_unused: DiffedTarget[];
  declared_by_hash_only: string[];
  declared_source: string | null;
  declared_updated_at: string | null;
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  missing?: Missing | null;
  name: string;
  period_end: string;
  period_start: string | null;
  scope: string;
  served_from: string;
  session_id: string | null;
  split?: CompositionDiffSplit;
  state: 'insufficient' | 'real';
  timezone: string;
  used_but_undeclared: DiffedTarget[];
  value?: string | null;
  window_days: number | null;
}

export interface CompositionUpdate {
  composition_hash: string;
  snapshot_id: string;
}

export interface Compositions {
  agent_id: string;
  compositions: PastComposition[];
}

export interface Context {
  action?: string | null;
  archive?: Archive | null;
  cost_usd: number | null;
  expiries: CacheExpiries[];
  expiry_cost_usd: number | null;
  expiry_count: number;
  median_start_tokens: number | null;
  note: string;
  starts: SessionStarts[];
  state: 'insufficient' | 'real';
  target_count: number;
  targets: CarriedTarget[];
  totals: Carried;
  value?: string | null;
}

export interface ContextReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  as_of: string;
  cost_usd: number | null;
  expiries: CacheExpiries[];
  expiry_cost_usd: number | null;
  expiry_count: number;
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  median_start_tokens: number | null;
  missing?: Missing | null;
  name: string;
  note: string;
  period_end: string;
  period_start: string | null;
  scope: string;
  served_from: string;
  session_id: string | null;
  split?: ContextSplit;
  starts: SessionStarts[];
  state: 'insufficient' | 'real';
  target_count: number;
  targets: CarriedTarget[];
  timezone: string;
  totals: Carried;
  value?: string | null;
}

export interface Corridor {
  anomaly_count: number;
  coefficient_of_variation: number | null;
  failure_count: number;
  interaction_count: number;
  median_duration_ms: number | null;
  operation?: string;
  stddev_duration_ms: number | null;
  target: string;
  target_type: string;
}

export interface Corridors {
  action?: string | null;
  archive?: Archive | null;
  candidate_count: number;
  filter_applied: Record<string, number>;
  match_count: number;
  matches: Corridor[];
  stable_operations: Corridor[];
  state: 'insufficient' | 'real';
  unstable_targets: Corridor[];
  value?: string | null;
}

export interface CorridorsReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  as_of: string;
  candidate_count: number;
  filter_applied: Record<string, number>;
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  match_count: number;
  matches: Corridor[];
  missing?: Missing | null;
  name: string;
  period_end: string;
  period_start: string | null;
  scope: string;
  served_from: string;
  session_id: string | null;
  split?: CorridorsSplit;
  stable_operations: Corridor[];
  state: 'insufficient' | 'real';
  timezone: string;
  unstable_targets: Corridor[];
  value?: string | null;
}

export interface Cost {
  action?: string | null;
  archive?: Archive | null;
  by_day: DayCost[];
  by_host: HostCost[];
  by_kind: CostPart[];
  by_model: ModelCost[];
  by_project: ProjectCost[];
  by_session: SessionCost[];
  by_subagent: SubagentCost[];
  cache_saved_usd: number | null;
  failed_calls_usd: number | null;
  note: string;
  session_count: number;
  state: 'insufficient' | 'real';
  subagent_count: number;
  subagents_usd: number | null;
  totals: Spent;
  unpriced_models: (string | null)[];
  value?: string | null;
}

export interface CostPart {
  cost_usd: number | null;
  kind: string;
  share: number | null;
}

export interface CostReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  as_of: string;
  by_day: DayCost[];
  by_host: HostCost[];
  by_kind: CostPart[];
  by_model: ModelCost[];
  by_project: ProjectCost[];
  by_session: SessionCost[];
  by_subagent: SubagentCost[];
  cache_saved_usd: number | null;
  failed_calls_usd: number | null;
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  missing?: Missing | null;
  name: string;
  note: string;
  period_end: string;
  period_start: string | null;
  scope: string;
  served_from: string;
  session_count: number;
  session_id: string | null;
  split?: CostSplit;
  state: 'insufficient' | 'real';
  subagent_count: number;
  subagents_usd: number | null;
  timezone: string;
  totals: Spent;
  unpriced_models: (string | null)[];
  value?: string | null;
}

export interface Coverage {
  action?: string | null;
  archive?: Archive | null;
  by_host: HostCoverage[];
  gap_count: number;
  rules: CoverageRule[];
  signals: Record<string, number | null>;
  state: 'insufficient' | 'real';
  unknown_records: UnknownRecords[];
  value?: string | null;
}

export interface CoverageReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  as_of: string;
  by_host: HostCoverage[];
  filters: Record<string, string | null>;
  gap_count: number;
  has_only_turns?: boolean;
  missing?: Missing | null;
  name: string;
  period_end: string;
  period_start: string | null;
  rules: CoverageRule[];
  scope: string;
  served_from: string;
  session_id: string | null;
  signals: Record<string, number | null>;
  split?: CoverageSplit;
  state: 'insufficient' | 'real';
  timezone: string;
  unknown_records: UnknownRecords[];
  value?: string | null;
}

export interface CoverageRule {
  filled_share: number | null;
  how: string;
  observed: Record<string, number>;
  rule: string;
  signal: string;
  title: string;
  triggered: boolean;
  unlocks: string;
}

export interface CrawlSource {
  base_url: string | null;
  crawl_interval_mins: number;
  enabled: boolean;
  last_crawl_at: string | null;
  last_crawl_error: string | null;
  last_crawl_stats: Record<string, number | Record<string, number>> | null;
  last_crawl_status: string | null;
  resumes_at: string | null;
  skill_count: number;
  source_id: string;
  source_type: string;
}

export interface CrawlSources {
  sources: CrawlSource[];
}

export interface Day {
  day: string;
  failure_count: number;
  failure_rate: number | null;
  interaction_count: number;
  is_upper_bound: boolean;
  total_duration_ms: number | null;
  wall_ms: number | null;
}

export interface DayCost {
  cache_hit_rate: number | null;
  cache_read_tokens: number | null;
  cache_write_tokens: number | null;
  cost_usd: number | null;
  day: string;
  input_tokens: number | null;
  output_tokens: number | null;
  request_count: number;
  unpriced_tokens: number;
}

export interface Delegation {
  failure_count: number;
  interaction_count: number;
  subagent_type: string | null;
  total_duration_ms: number | null;
}

export interface Deleted {
  agent_id: string;
  success: boolean;
}

export interface DiffedTarget {
  id?: string;
  interaction_count?: number;
  is_conclusive?: boolean;
  kind?: string;
  name?: string | null;
  target: string;
  target_type?: string;
}

export interface Dismissed {
  pattern_type: string;
  success: boolean;
}

export interface EnrolledAgent {
  agent_id: string;
  evicted_at: string | null;
  last_active_at: string;
  member: string | null;
  name: string;
  provider_class: string;
  registered_at: string;
  shared_name: string | null;
  status: string;
  team: string | null;
}

export interface EnrolledAgents {
  agents: EnrolledAgent[];
}

export interface ErrorCode {
  count: number;
  error_code: string;
  top_target: string;
  top_target_count: number;
}

export interface Escalation {
  agents_affected: number;
  anomaly_count: number;
  anomaly_rate: number | null;
  detected_at: string;
  interaction_count: number;
  last_seen_at: string;
  severity: 'critical' | 'high' | 'info' | 'low' | 'medium';
  signal: string;
  started_at: string;
  target: string;
}

export interface FailingOperation {
  cost_usd: number | null;
  error_codes: Record<string, number>;
  failure_rate: number | null;
  interaction_count: number;
  is_upper_bound: boolean;
  last_failed_at: string | null;
  operation: string;
  total_count: number;
  total_duration_on_failures_ms: number | null;
  wall_ms: number | null;
}

export interface FailingTarget {
  categories: Record<string, number>;
  cost_usd: number | null;
  error_codes: Record<string, number>;
  failure_rate: number | null;
  gap_median_when_failed_ms: number | null;
  interaction_count: number;
  is_upper_bound: boolean;
  last_failed_at: string | null;
  median_duration_when_failed_ms: number | null;
  operations: FailingOperation[];
  statuses: Record<string, number>;
  target: string;
  target_type: string;
  total_count: number;
  total_duration_on_failures_ms: number | null;
  wall_ms: number | null;
}

export interface FailureKind {
  count: number;
  error_code: string | null;
  last_failed_at: string | null;
  operation: string | null;
  status: string;
}

export interface Failures {
  action?: string | null;
  archive?: Archive | null;
  cost_usd: number | null;
  distinct_failing_targets: number;
  failure_rate: number | null;
  failures: FailingTarget[];
  hidden_status_count: number;
  state: 'insufficient' | 'real';
  total_failures: number;
  total_interactions: number;
  value?: string | null;
}

export interface FailuresReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  as_of: string;
  cost_usd: number | null;
  distinct_failing_targets: number;
  failure_rate: number | null;
  failures: FailingTarget[];
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  hidden_status_count: number;
  missing?: Missing | null;
  name: string;
  period_end: string;
  period_start: string | null;
  scope: string;
  served_from: string;
  session_id: string | null;
  split?: FailuresSplit;
  state: 'insufficient' | 'real';
  timezone: string;
  total_failures: number;
  total_interactions: number;
  value?: string | null;
}

export interface Fleet {
  action?: string | null;
  agents: FleetAgents;
  as_of: string;
  days: FleetFigures[];
  first_day: string;
  hosts: FleetFigures[];
  quiet_agents: QuietAgent[];
  quiet_hours: number;
  rows_awaiting_pipeline: number;
  state: 'insufficient' | 'real';
  summarised_at: string | null;
  timezone: string;
  top_targets: FleetFigures[];
  totals: FleetFigures | null;
}

export interface FleetAdvice {
  action?: string | null;
  advice: FleetSuggestion[];
  agent_count: number;
  components: FleetComponent[];
  filters: Record<string, string>;
  missing_note: string | null;
  period_end: string;
  period_start: string | null;
  scope: string;
  snippets: FleetSnippet[];
  state: 'insufficient' | 'real';
  timezone: string;
}

export interface FleetAgents {
  by_provider_class: Record<string, number>;
  quiet: number;
  registered: number;
  reporting: number;
}

/** The counts that are not of calls or versions are of agents. */
export interface FleetComponent {
  agent_count: number;
  failed_ms: number | null;
  failing_agent_count: number;
  failure_count: number;
  failure_rate: number | null;
  installed_count: number;
  interaction_count: number;
  outdated_count: number | null;
  target: string;
  unused_count: number;
  version_count: number | null;
}

export interface FleetDay {
  agent_count: number;
  cost_usd: number | null;
  day: string;
  failure_count: number;
  failure_rate: number | null;
  has_unpriced: boolean;
  interaction_count: number;
  is_upper_bound: boolean;
  waiting_on_you_ms: number | null;
  wall_ms: number | null;
}

/** In a list, it has the day, the host or the target that it stands for. */
export interface FleetFigures {
  agent_count: number;
  day?: string;
  failure_count: number;
  failure_rate: number | null;
  host?: string | null;
  interaction_count: number;
  is_upper_bound: boolean;
  target_system_id?: string;
  total_duration_ms: number | null;
}

export interface FleetGroup {
  agent_count: number;
  cost_usd: number | null;
  failure_count: number;
  failure_rate: number | null;
  has_unpriced: boolean;
  interaction_count: number;
  is_upper_bound: boolean;
  previous: FleetTotals | null;
  value: string | null;
  waiting_on_you_ms: number | null;
  wall_ms: number | null;
}

export interface FleetReport {
  action?: string | null;
  by: string;
  days: FleetDay[];
  filters: Record<string, string>;
  group_count: number;
  groups: FleetGroup[];
  has_copies: boolean;
  missing_note: string | null;
  period_end: string;
  period_start: string | null;
  previous: FleetTotals | null;
  previous_start: string | null;
  scope: string;
  state: 'insufficient' | 'real';
  timezone: string;
  totals: FleetTotals;
  unpriced_models: (string | null)[];
}

export interface FleetSnippet {
  file: string;
  host: string;
  host_title: string;
  note: string;
  rules: string[];
  text: string;
}

export interface FleetSuggestion {
  action: string;
  agent_count: number;
  evidence: string;
  is_upper_bound: boolean;
  kind: string;
  operation: string | null;
  target: string;
  time_saved_ms: number | null;
  title: string;
}

export interface FleetTotals {
  agent_count: number;
  cost_usd: number | null;
  failure_count: number;
  failure_rate: number | null;
  has_unpriced: boolean;
  interaction_count: number;
  is_upper_bound: boolean;
  waiting_on_you_ms: number | null;
  wall_ms: number | null;
}

export interface Friction {
  action?: string | null;
  archive?: Archive | null;
  by_activity_class: Breakdown[];
  by_category: Breakdown[];
  by_error_code: ErrorCode[];
  by_interaction_purpose: Breakdown[];
  by_source: Breakdown[];
  by_target_type: Breakdown[];
  by_transport: Breakdown[];
  chain_analysis: Chains | null;
  delegation: Delegation[];
  not_available: Record<string, string>;
  population_comparison?: Population;
  retry_overhead: Retries;
  state: 'insufficient' | 'real';
  summary: FrictionSummary;
  time_split: TimeSplit;
  top_targets: Sink[];
  value?: string | null;
  waiting_on_you: Waits;
  why: Why;
}

export interface FrictionReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  as_of: string;
  by_activity_class: Breakdown[];
  by_category: Breakdown[];
  by_error_code: ErrorCode[];
  by_interaction_purpose: Breakdown[];
  by_source: Breakdown[];
  by_target_type: Breakdown[];
  by_transport: Breakdown[];
  chain_analysis: Chains | null;
  delegation: Delegation[];
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  missing?: Missing | null;
  name: string;
  not_available: Record<string, string>;
  period_end: string;
  period_start: string | null;
  population_comparison?: Population;
  retry_overhead: Retries;
  scope: string;
  served_from: string;
  session_id: string | null;
  split?: FrictionSplit;
  state: 'insufficient' | 'real';
  summary: FrictionSummary;
  time_split: TimeSplit;
  timezone: string;
  top_targets: Sink[];
  value?: string | null;
  waiting_on_you: Waits;
  why: Why;
}

export interface FrictionSummary {
  active_span_ms: number | null;
  cache_read_tokens: number | null;
  failure_rate: number | null;
  first_call_at: string | null;
  friction_percentage: number | null;
  gap_count: number;
  hidden_status_count: number;
  is_upper_bound: boolean;
  last_call_at: string | null;
  measured_count: number;
  outcomes: Record<string, number>;
  queue_wait_ms: number | null;
  session_count: number;
  shadow_tax: ShadowTax;
  target_count: number;
  total_failures: number;
  total_interactions: number;
  total_tokens_used: number | null;
  total_wait_time_ms: number | null;
  wasted_tokens: number | null;
  active_time_ratio?: number | null;
}

export interface Health {
  database: string;
  freshness_seconds: number | null;
  jobs: Job[];
  known_issues: KnownIssue[];
  last_aggregation_at: string | null;
  last_data_observed_at: string | null;
  schedule: Record<string, number>;
  set_aside_files: number | null;
  status: string;
  timestamp: string;
  version: string;
}

export interface HostCost {
  cache_hit_rate: number | null;
  cache_read_tokens: number | null;
  cache_write_tokens: number | null;
  cost_usd: number | null;
  host: string | null;
  input_tokens: number | null;
  output_tokens: number | null;
  request_count: number;
  unpriced_tokens: number;
}

export interface HostCoverage {
  exact_time_share: number | null;
  has_model_time: boolean;
  host: string | null;
  known_outcome_share: number | null;
  measured_share: number | null;
  session_share: number | null;
  timed_share: number | null;
  total_receipts: number;
}

export interface Incident {
  ended_at: string;
  is_recent: boolean;
  metric: string;
  started_at: string;
  status: string;
  text: string;
}

export interface IssuedToken {
  agents_without_member: number;
  member: string;
  token: string;
}

export interface Job {
  every_minutes: number;
  failure: string | null;
  last_run_at: string | null;
  last_success_at: string | null;
  name: string;
  seconds_since_success: number | null;
  status: string;
}

export interface KnownAgent {
  agent_id: string;
  found: boolean;
  provider_class: string;
  registered: boolean;
  status: string;
}

export interface KnownIssue {
  component: string;
  message: string;
}

/** Has the network's figures if it is in use, and the catalog's if it is published. */
export interface KnownSkill {
  agent_count?: number | null;
  anomaly_signal_count?: number | null;
  anomaly_signal_rate?: number | null;
  author?: string | null;
  category?: string | null;
  current_hash?: string;
  description?: string | null;
  first_seen?: string | null;
  found: boolean;
  interaction_count?: number | null;
  is_current_version?: boolean;
  last_seen?: string | null;
  severity?: 'critical' | 'high' | 'info' | 'low' | 'medium' | null;
  signals_matched_by?: string | null;
  skill_hash: string | null;
  skill_id?: string;
  skill_name?: string | null;
  skill_source?: string;
  skill_status?: string;
  tags?: string[];
  version?: string | null;
  versions_behind?: number;
}

export interface KnownSystem {
  agent_count: number;
  anomaly_rate: number | null;
  anomaly_signal_count: number;
  distinct_agents: number;
  failure_rate: number | null;
  found: boolean;
  is_shared: boolean;
  last_seen_at: string | null;
  median_duration_ms: number | null;
  p95_duration_ms: number | null;
  p99_duration_ms: number | null;
  system_id: string;
  system_type: string;
  total_interactions: number;
  typical_failure_rate: number | null;
}

export interface Lenses {
  lenses: ServedLens[];
}

export interface Log {
  action?: string | null;
  archive?: Archive | null;
  baseline?: OperationBaseline | null;
  limit: number;
  match_count: number;
  network_context?: SystemHealth | null;
  next_cursor: string | null;
  receipt?: LoggedCall | null;
  receipts: LoggedCall[];
  state: 'insufficient' | 'real';
  value?: string | null;
}

export interface LogReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  as_of: string;
  baseline?: OperationBaseline | null;
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  limit: number;
  match_count: number;
  missing?: Missing | null;
  name: string;
  network_context?: SystemHealth | null;
  next_cursor: string | null;
  period_end: string;
  period_start: string | null;
  receipt?: LoggedCall | null;
  receipts: LoggedCall[];
  scope: string;
  served_from: string;
  session_id: string | null;
  split?: LogSplit;
  state: 'insufficient' | 'real';
  timezone: string;
  value?: string | null;
}

export interface LoggedCall {
  anomaly_category: string | null;
  anomaly_flagged: boolean;
  chain_id: string | null;
  chain_position: number | null;
  created_at: string | null;
  duration_ms: number | null;
  emitter_composition_hash: string | null;
  emitter_provider_class: string;
  error_code: string | null;
  gap_ms: number | null;
  host: string | null;
  interaction_category: string;
  is_background: boolean | null;
  is_piped: boolean | null;
  label: string | null;
  operation: string | null;
  project: string | null;
  queue_wait_ms: number | null;
  receipt_id: string;
  retry_count: number | null;
  session_id: string | null;
  source: string;
  started_at: string | null;
  status: string;
  subagent_id: string | null;
  target_system_id: string;
  target_system_type: string;
  tokens_used: number | null;
  waiting_on_you_ms: number | null;
  emitter_agent_id?: string;
  request_timestamp_ms?: string;
  response_timestamp_ms?: string | null;
}

export interface LongWait {
  away_ms: number | null;
  duration_ms: number | null;
  error_code: string | null;
  is_upper_bound: boolean;
  kind: string;
  operation: string | null;
  started_at: string | null;
  target: string | null;
}

export interface Mark {
  at: string | null;
  at_ms: number;
  id: string;
  kind: 'allow_rules' | 'composition' | 'user';
  name: string;
}

export interface Marks {
  agent_id: string;
  marks: Mark[];
}

/** For each 100 calls. */
export interface Measure {
  after: number | null;
  after_sessions: number;
  before: number | null;
  before_sessions: number;
  high: number | null;
  low: number | null;
  name: string;
  verdict: 'higher' | 'lower' | 'too_few' | 'unclear';
}

export interface Member {
  agent_count: number;
  issued_at: string | null;
  name: string;
  revoked_at: string | null;
}

export interface Members {
  members: Member[];
}

export interface Missing {
  action: string;
  call_count: number | null;
  files: string[];
  first_day: string;
  last_day: string;
  note: string;
}

export interface ModelCost {
  cache_hit_rate: number | null;
  cache_read_tokens: number | null;
  cache_write_tokens: number | null;
  cost_usd: number | null;
  input_tokens: number | null;
  model: string | null;
  output_tokens: number | null;
  request_count: number;
  unpriced_tokens: number;
}

export interface NetworkSkill {
  action?: string | null;
  agent_count: number;
  anomaly_signal_count: number;
  anomaly_signal_rate: number | null;
  cross_provider_anomalies: boolean;
  first_seen: string | null;
  interaction_count: number;
  last_updated: string | null;
  matched_by: string;
  provider_breakdown: ProviderSignals[];
  reporter_count: number;
  severity: 'critical' | 'high' | 'info' | 'low' | 'medium' | null;
  skill_hash: string | null;
  skill_name: string | null;
  state: 'insufficient' | 'real';
}

export interface NetworkSkills {
  action?: string | null;
  as_of: string | null;
  limit: number;
  next_cursor: string | null;
  skills: SkillSignal[];
  state: 'insufficient' | 'real';
  total: number;
}

export interface NetworkStatus {
  action?: string | null;
  as_of: string | null;
  recent_escalations: Escalation[];
  stale: boolean;
  state: 'insufficient' | 'real';
  systems: SystemHealth[];
  threats: SkillSignal[];
  timestamp: string;
  totals: NetworkTotals;
}

export interface NetworkTotals {
  active_agents: number | null;
  active_systems: number | null;
  anomaly_rate_24h: number | null;
  interactions_24h: number | null;
}

export interface News {
  action?: string | null;
  agent_id: string;
  as_of: string;
  escalations: Escalation[];
  name: string;
  notifications: Notification[];
  patterns: Pattern[];
  since: string;
  state: 'insufficient' | 'real';
  summary: CallCounts;
  top_target: Sink | null;
  unread_count: number;
  verdicts: Verdict[];
  worsened: Worsened[];
}

export interface Notification {
  acknowledged: boolean;
  basis: string;
  created_at: string;
  id: string;
  message: string;
  metadata: Record<string, any>;
  notification_type: string;
  read: boolean;
  severity: 'critical' | 'high' | 'info' | 'low' | 'medium';
  skill_hash: string | null;
  target_system_id: string | null;
  title: string;
}

export interface Notifications {
  action?: string | null;
  agent_id: string;
  notifications: Notification[];
  state: 'insufficient' | 'real';
  unread_count: number;
}

export interface OperationBaseline {
  agent_count: number | null;
  failure_rate: number | null;
  latency_ratio?: number | null;
  median_duration_ms: number | null;
  operation: string | null;
  p95_duration_ms: number | null;
}

export interface OperationBeside {
  agent_count: number | null;
  baseline_median_ms: number | null;
  failure_rate: number | null;
  latency_ratio: number | null;
  operation: string;
}

export interface OperationSink {
  failure_count: number;
  failure_rate: number | null;
  gap_count: number;
  gap_median_ms: number | null;
  gap_p95_ms: number | null;
  interaction_count: number;
  is_upper_bound: boolean;
  measured_count: number;
  median_duration_ms: number | null;
  operation: string;
  p95_duration_ms: number | null;
  proportion_of_total: number | null;
  total_duration_ms: number | null;
  waiting_on_you_ms: number | null;
  wall_ms: number | null;
}

export interface PastComposition {
  composition: Record<string, any[]>;
  composition_hash: string;
  composition_source: string;
  confirmed_at: string | null;
  created_at: string;
  is_current: boolean;
  origin: string | null;
  snapshot_id: string;
}

export interface Pattern {
  confidence: number;
  detected_at: string;
  dismissed_at: string | null;
  expires_at: string;
  id: string;
  message: string;
  metadata: Record<string, any>;
  pattern_type: string;
  title: string;
  dismiss_reason?: null;
}

export interface Patterns {
  agent_id: string;
  patterns: Pattern[];
}

export interface Period {
  end: string | null;
  start: string | null;
}

export interface PeriodFigures {
  failure_count: number;
  failure_rate: number | null;
  measured_count: number;
  median_duration_ms: number | null;
  receipt_count: number;
}

export interface Population {
  baselines_as_of: string | null;
  baselines_available: number;
}

export interface Preference {
  action?: string | null;
  archive?: Archive | null;
  built_in_targets: string[];
  state: 'insufficient' | 'real';
  summary: Record<string, number>;
  targets: Preferred[];
  value?: string | null;
}

export interface PreferenceReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  as_of: string;
  built_in_targets: string[];
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  missing?: Missing | null;
  name: string;
  period_end: string;
  period_start: string | null;
  scope: string;
  served_from: string;
  session_id: string | null;
  split?: PreferenceSplit;
  state: 'insufficient' | 'real';
  summary: Record<string, number>;
  targets: Preferred[];
  timezone: string;
  value?: string | null;
}

export interface Preferred {
  binding_sources: string[];
  call_count: number;
  classification: string;
  is_conclusive: boolean;
  last_called: string | null;
  target_system_id: string;
}

export interface Profile {
  action?: string | null;
  archive?: Archive | null;
  composition_delta: CompositionDelta | null;
  composition_hash: string | null;
  composition_summary: Record<string, number>;
  counts: ProfileCounts;
  last_active_at: string | null;
  operational_domain: string | null;
  provider_class: string;
  registered_at: string | null;
  state: 'insufficient' | 'real';
  value?: string | null;
}

export interface ProfileCounts {
  days_active: number;
  distinct_categories: number;
  distinct_chains: number;
  distinct_targets: number;
  first_signal_at: string | null;
  last_signal_at: string | null;
  receipts_last_24h: number;
  total_receipts: number;
}

export interface ProfileReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  as_of: string;
  composition_delta: CompositionDelta | null;
  composition_hash: string | null;
  composition_summary: Record<string, number>;
  counts: ProfileCounts;
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  last_active_at: string | null;
  missing?: Missing | null;
  name: string;
  operational_domain: string | null;
  period_end: string;
  period_start: string | null;
  provider_class: string;
  registered_at: string | null;
  scope: string;
  served_from: string;
  session_id: string | null;
  split?: ProfileSplit;
  state: 'insufficient' | 'real';
  timezone: string;
  value?: string | null;
}

export interface ProjectCost {
  cache_hit_rate: number | null;
  cache_read_tokens: number | null;
  cache_write_tokens: number | null;
  cost_usd: number | null;
  input_tokens: number | null;
  output_tokens: number | null;
  project: string | null;
  request_count: number;
  unpriced_tokens: number;
}

export interface ProposedRule {
  file: string;
  host: string;
  operation: string | null;
  projects: string[];
  target: string;
  text: string;
}

export interface ProviderSignals {
  agent_count: number;
  anomaly_signal_count: number;
  provider_class: string;
}

export interface QuietAgent {
  agent_id: string;
  last_active_at: string;
  name: string;
  provider_class: string;
  registered_at: string;
  silent_ms: number;
  status: string;
}

export interface Registration {
  agent_id: string;
  api_key: string;
  composition_hash: string;
  credential: string;
  environment_briefing: Briefing;
  name: string;
  reregistered: boolean;
}

export interface RepeatedChain {
  avg_overhead_ms: number | null;
  chain_pattern: string[];
  fleet_agent_count: number | null;
  fleet_total_frequency: number | null;
  frequency: number;
  is_inferred: boolean;
  operations: (string | null)[];
  pattern_hash: string;
  recovered_count: number | null;
  share_of_chains: number | null;
  pattern_stability?: number | null;
}

export interface RetriedTarget {
  avg_duration_ms: number | null;
  retry_count: number;
  target_system_id: string;
  wasted_ms: number | null;
}

export interface Retries {
  cost_usd: number | null;
  detection_window_seconds: number;
  explicit_retries: number | null;
  implicit_retries: number | null;
  implicit_retries_are_inferred: boolean;
  top_retry_targets: RetriedTarget[];
  total_retries: number | null;
  total_wasted_ms: number | null;
}

export interface RevokedToken {
  evicted: string[];
  member: string;
}

export interface Rotated {
  agent_id: string;
  api_key: string;
  copies_shut_out: boolean;
}

export interface SavedWatch {
  condition: string;
  created_at: string;
  enabled: boolean;
  id: string;
  last_evaluated_at: string | null;
  last_matched_at: string | null;
  last_value: number | null;
  lens: string;
  metric: string;
  target_system_id: string;
  threshold: number;
}

export interface ServedLens {
  default_scope: string;
  description: string;
  name: string;
}

export interface Session {
  active_ms: number | null;
  away_ms: number | null;
  cost_usd: number | null;
  ended_at: string | null;
  failed_request_count: number;
  failure_count: number;
  friction_percentage: number | null;
  host: string | null;
  interaction_count: number;
  is_upper_bound: boolean;
  label: string | null;
  model_ms: number | null;
  project: string | null;
  session_id: string | null;
  started_at: string | null;
  subagent_count: number;
  tokens_used: number | null;
  tools_ms: number | null;
  top_sink: TopSink | null;
  total_ms: number | null;
  waiting_on_you_ms: number | null;
}

export interface SessionCost {
  cache_hit_rate: number | null;
  cache_read_tokens: number | null;
  cache_write_tokens: number | null;
  cost_usd: number | null;
  host: string | null;
  input_tokens: number | null;
  output_tokens: number | null;
  project: string | null;
  request_count: number;
  session_id: string | null;
  started_about: string | null;
  unpriced_tokens: number;
}

export interface SessionStarts {
  host: string | null;
  largest_tokens: number;
  median_tokens: number;
  project: string | null;
  session_count: number;
}

export interface Sessions {
  action?: string | null;
  archive?: Archive | null;
  session_count: number;
  sessions: Session[];
  state: 'insufficient' | 'real';
  value?: string | null;
}

export interface SessionsReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  as_of: string;
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  missing?: Missing | null;
  name: string;
  period_end: string;
  period_start: string | null;
  scope: string;
  served_from: string;
  session_count: number;
  session_id: string | null;
  sessions: Session[];
  split?: SessionsSplit;
  state: 'insufficient' | 'real';
  timezone: string;
  value?: string | null;
}

export interface ShadowTax {
  chain_queue_ms: number | null;
  failed_call_ms: number | null;
  percentage_of_wait: number | null;
  retry_ms: number | null;
  total_ms: number | null;
}

export interface Sink {
  anomaly_count: number;
  failure_count: number;
  failure_rate: number | null;
  gap_count: number;
  gap_median_ms: number | null;
  gap_p95_ms: number | null;
  interaction_count: number;
  is_upper_bound: boolean;
  measured_count: number;
  median_duration_ms: number | null;
  network?: AgainstNetwork | null;
  operation_count: number;
  operations: OperationSink[];
  p95_duration_ms: number | null;
  percentile_rank?: number | null;
  proportion_of_total: number | null;
  status_breakdown: Record<string, number>;
  target_system_id: string;
  target_system_type: string;
  total_duration_ms: number | null;
  waiting_on_you_ms: number | null;
  wall_ms: number | null;
  wasted_tokens: number | null;
  vs_baseline?: number | null;
  network_failure_rate?: number | null;
  network_anomaly_rate?: number | null;
  baseline_median_ms?: number | null;
  baseline_p95_ms?: number | null;
  network_agent_count?: number | null;
  network_interaction_count?: number | null;
}

export interface Skill {
  agent_count: number | null;
  anomaly_signal_count: number | null;
  anomaly_signal_rate: number | null;
  author: string | null;
  category: string | null;
  content_changed_at: string | null;
  content_snippet: string | null;
  current_hash: string;
  description: string | null;
  first_seen_at: string | null;
  interaction_count: number | null;
  last_crawled_at: string | null;
  location: string;
  requires: string[];
  severity: 'critical' | 'high' | 'info' | 'low' | 'medium' | null;
  signals_matched_by: string | null;
  skill_id: string;
  skill_name: string;
  skill_source: string;
  source_url: string | null;
  status: string;
  tags: string[];
  version: string | null;
  scan_score?: null;
  threat_patterns?: null;
}

export interface SkillChange {
  content_changed_at: string | null;
  current_hash: string;
  description: string | null;
  previous_hash: string | null;
  skill_id: string;
  skill_name: string;
  skill_source: string;
  version: string | null;
}

export interface SkillChanges {
  changes: SkillChange[];
  count: number;
  since: string;
}

export interface SkillDetail {
  agent_count: number | null;
  anomaly_signal_count: number | null;
  anomaly_signal_rate: number | null;
  author: string | null;
  category: string | null;
  content_changed_at: string | null;
  content_snippet: string | null;
  current_hash: string;
  description: string | null;
  first_seen_at: string | null;
  interaction_count: number | null;
  last_crawled_at: string | null;
  location: string;
  related_skills: Skill[];
  requires: string[];
  severity: 'critical' | 'high' | 'info' | 'low' | 'medium' | null;
  signals_matched_by: string | null;
  skill_content: string | null;
  skill_id: string;
  skill_name: string;
  skill_source: string;
  source_url: string | null;
  status: string;
  tags: string[];
  version: string | null;
  versions: SkillVersion[];
  scan_score?: null;
  threat_patterns?: null;
}

export interface SkillPage {
  limit: number;
  next_cursor: string | null;
  skills: Skill[];
}

export interface SkillSearch {
  limit: number;
  offset: number;
  skills: Skill[];
  total: number;
}

export interface SkillSignal {
  agent_count: number;
  anomaly_signal_count: number;
  anomaly_signal_rate: number | null;
  first_seen: string | null;
  interaction_count: number;
  last_updated: string | null;
  reporter_count: number;
  severity: 'critical' | 'high' | 'info' | 'low' | 'medium' | null;
  skill_hash: string | null;
  skill_name: string | null;
}

export interface SkillVersion {
  agent_count: number | null;
  anomaly_signal_count: number | null;
  anomaly_signal_rate: number | null;
  change_type: string;
  detected_at: string;
  interaction_count: number | null;
  previous_version: string | null;
  severity: 'critical' | 'high' | 'info' | 'low' | 'medium' | null;
  signals_matched_by: string | null;
  skill_hash: string;
  version: string | null;
}

export interface SkillVersions {
  current_hash: string;
  current_version: string | null;
  skill_id: string;
  skill_name: string;
  skill_source: string;
  versions: SkillVersion[];
}

export interface Snapshot {
  agent_id: string;
  created_at: string;
  expires_at: string;
  lens: string;
  query: Record<string, string | number | boolean | null>;
  result_text?: string;
  short_id: string;
}

export interface SnapshotLink {
  expires_at: string;
  short_id: string;
  url: string;
}

export interface Snapshots {
  snapshots: Snapshot[];
}

export interface Snippet {
  file: string;
  host: string;
  host_title: string;
  note: string;
  projects: string[];
  rules: string[];
  text: string;
}

/** `input_tokens` are the uncached ones. `cost_usd` leaves out `unpriced_tokens`. */
export interface Spent {
  cache_hit_rate: number | null;
  cache_read_tokens: number | null;
  cache_write_tokens: number | null;
  cost_usd: number | null;
  input_tokens: number | null;
  output_tokens: number | null;
  request_count: number;
  unpriced_tokens: number;
}

export interface ActivitySplit {
  by: string;
  group_count: number;
  groups: Activity[];
}

export interface AdviceSplit {
  by: string;
  group_count: number;
  groups: Advice[];
}

export interface CompensationSplit {
  by: string;
  group_count: number;
  groups: Compensation[];
}

export interface CompositionDiffSplit {
  by: string;
  group_count: number;
  groups: CompositionDiff[];
}

export interface ContextSplit {
  by: string;
  group_count: number;
  groups: Context[];
}

export interface CorridorsSplit {
  by: string;
  group_count: number;
  groups: Corridors[];
}

export interface CostSplit {
  by: string;
  group_count: number;
  groups: Cost[];
}

export interface CoverageSplit {
  by: string;
  group_count: number;
  groups: Coverage[];
}

export interface FailuresSplit {
  by: string;
  group_count: number;
  groups: Failures[];
}

export interface FrictionSplit {
  by: string;
  group_count: number;
  groups: Friction[];
}

export interface LogSplit {
  by: string;
  group_count: number;
  groups: Log[];
}

export interface PreferenceSplit {
  by: string;
  group_count: number;
  groups: Preference[];
}

export interface ProfileSplit {
  by: string;
  group_count: number;
  groups: Profile[];
}

export interface SessionsSplit {
  by: string;
  group_count: number;
  groups: Sessions[];
}

export interface TargetSplit {
  by: string;
  group_count: number;
  groups: Target[];
}

export interface TimelineSplit {
  by: string;
  group_count: number;
  groups: Timeline[];
}

export interface TrendSplit {
  by: string;
  group_count: number;
  groups: Trend[];
}

export interface Status {
  status: string;
}

export interface Step {
  from_ms: number;
  gap_count: number;
  measured_count: number;
  to_ms: number;
}

export interface Storage {
  epoch: string;
  missing: Missing | null;
  revision: number;
}

export interface SubagentCost {
  cache_hit_rate: number | null;
  cache_read_tokens: number | null;
  cache_write_tokens: number | null;
  cost_usd: number | null;
  input_tokens: number | null;
  model: string | null;
  output_tokens: number | null;
  request_count: number;
  session_id: string | null;
  subagent_id: string;
  unpriced_tokens: number;
}

export interface Subscription {
  active: boolean;
  created_at: string;
  id: string;
  min_anomaly_signals: number;
  notify_on: string;
  origin: string;
  skill_hash: string | null;
  skill_name: string | null;
  skill_source: string | null;
  target_system_id: string | null;
}

export interface Subscriptions {
  agent_id: string;
  subscriptions: Subscription[];
}

export interface Success {
  success: boolean;
}

export interface Suggestion {
  action: string;
  cost_saved_usd: number | null;
  evidence: string;
  figures: Record<string, any>;
  host: string | null;
  is_upper_bound: boolean;
  kind: string;
  operation: string | null;
  rule: ProposedRule | null;
  target: string | null;
  time_saved_ms: number | null;
  title: string;
}

export interface SystemHealth {
  agent_count: number;
  anomaly_rate: number | null;
  anomaly_signal_count: number;
  failure_rate: number | null;
  is_shared: boolean;
  last_seen_at: string | null;
  median_duration_ms: number | null;
  p95_duration_ms: number | null;
  p99_duration_ms: number | null;
  system_id: string;
  system_type: string;
  total_interactions: number;
  typical_failure_rate: number | null;
}

export interface Target {
  action?: string | null;
  archive?: Archive | null;
  days: TargetDay[];
  distribution: Step[];
  failures: FailureKind[];
  network?: TargetNetwork | null;
  operations: OperationSink[];
  state: 'insufficient' | 'real';
  summary: TargetTimings | null;
  target: string | null;
  target_type: string | null;
  value?: string | null;
}

export interface TargetDay {
  day: string;
  failure_count: number;
  failure_rate: number | null;
  gap_median_ms: number | null;
  interaction_count: number;
  is_upper_bound: boolean;
  median_duration_ms: number | null;
  p95_duration_ms: number | null;
  total_duration_ms: number | null;
  wall_ms: number | null;
}

export interface TargetNetwork {
  action?: string | null;
  agent_count: number | null;
  agent_medians_ms: Record<string, number> | null;
  cohorts: CohortBaseline[];
  failure_rate: number | null;
  health: SystemHealth | null;
  incidents: Incident[];
  median_duration_ms: number | null;
  operations: OperationBaseline[];
  p95_duration_ms: number | null;
  state: 'insufficient' | 'real';
  summary: string;
}

export interface TargetReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  as_of: string;
  days: TargetDay[];
  distribution: Step[];
  failures: FailureKind[];
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  missing?: Missing | null;
  name: string;
  network?: TargetNetwork | null;
  operations: OperationSink[];
  period_end: string;
  period_start: string | null;
  scope: string;
  served_from: string;
  session_id: string | null;
  split?: TargetSplit;
  state: 'insufficient' | 'real';
  summary: TargetTimings | null;
  target: string | null;
  target_type: string | null;
  timezone: string;
  value?: string | null;
}

export interface TargetTimings {
  anomaly_count: number;
  failure_count: number;
  failure_rate: number | null;
  gap_count: number;
  gap_median_ms: number | null;
  gap_p95_ms: number | null;
  interaction_count: number;
  is_upper_bound: boolean;
  measured_count: number;
  median_duration_ms: number | null;
  network?: AgainstNetwork | null;
  operation_count: number;
  p95_duration_ms: number | null;
  percentile_rank?: number | null;
  proportion_of_total: number | null;
  status_breakdown: Record<string, number>;
  target_system_id: string;
  target_system_type: string;
  total_duration_ms: number | null;
  waiting_on_you_ms: number | null;
  wall_ms: number | null;
  wasted_tokens: number | null;
  vs_baseline?: number | null;
  network_failure_rate?: number | null;
  network_anomaly_rate?: number | null;
  baseline_median_ms?: number | null;
  baseline_p95_ms?: number | null;
  network_agent_count?: number | null;
  network_interaction_count?: number | null;
}

export interface Telemetry {
  senders: TelemetrySender[];
}

export interface TelemetrySender {
  cause: string | null;
  exported_at_ms: number;
  rejected_at_ms: number | null;
  service: string;
  yielded_at_ms: number | null;
}

export interface TimeSplit {
  away_ms: number | null;
  host_overhead_ms: number | null;
  is_upper_bound: boolean;
  model_ms: number | null;
  model_share: number | null;
  sessions_without_model_time: number;
  tools_ms: number | null;
  tools_share: number | null;
  total_ms: number | null;
  unattributed_ms: number | null;
  unattributed_share: number | null;
  waiting_on_you_ms: number | null;
  waiting_on_you_share: number | null;
}

/** Each call and turn is an array, in the order of its fields. */
export interface Timeline {
  action?: string | null;
  archive?: Archive | null;
  call_count: number;
  call_fields: string[];
  calls: ((string | number | boolean | null)[])[];
  is_truncated: boolean;
  span_ms: number | null;
  started_at_ms: number | null;
  state: 'insufficient' | 'real';
  subagents: string[];
  turn_fields: string[];
  turns: ((string | number | null)[])[];
  value?: string | null;
}

export interface TimelineReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  as_of: string;
  call_count: number;
  call_fields: string[];
  calls: ((string | number | boolean | null)[])[];
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  is_truncated: boolean;
  missing?: Missing | null;
  name: string;
  period_end: string;
  period_start: string | null;
  scope: string;
  served_from: string;
  session_id: string | null;
  span_ms: number | null;
  split?: TimelineSplit;
  started_at_ms: number | null;
  state: 'insufficient' | 'real';
  subagents: string[];
  timezone: string;
  turn_fields: string[];
  turns: ((string | number | null)[])[];
  value?: string | null;
}

export interface TopSink {
  operation: string | null;
  target: string;
  total_duration_ms: number | null;
  wall_ms: number | null;
}

export interface Trend {
  action?: string | null;
  archive?: Archive | null;
  around: Around | null;
  changes: Change[];
  comparison_period: Period;
  current_period: Period;
  inclusion_rules: Record<string, string | boolean>;
  per_target: ComparedTarget[];
  state: 'insufficient' | 'real';
  summary: TrendSummary;
  value?: string | null;
}

export interface TrendReport {
  action?: string | null;
  agent_id: string;
  archive?: Archive | null;
  around: Around | null;
  as_of: string;
  changes: Change[];
  comparison_period: Period;
  current_period: Period;
  filters: Record<string, string | null>;
  has_only_turns?: boolean;
  inclusion_rules: Record<string, string | boolean>;
  missing?: Missing | null;
  name: string;
  per_target: ComparedTarget[];
  period_end: string;
  period_start: string | null;
  scope: string;
  served_from: string;
  session_id: string | null;
  split?: TrendSplit;
  state: 'insufficient' | 'real';
  summary: TrendSummary;
  timezone: string;
  value?: string | null;
}

export interface TrendSummary {
  changed_count: number;
  compared_count: number;
  current: PeriodFigures | null;
  previous: PeriodFigures | null;
}

export interface Unchecked {
  kind: string;
  reason: string;
}

export interface UnknownRecords {
  count: number;
  host: string;
  host_version: string | null;
}

export interface Verdict {
  summary: string;
  target_system_id: string;
  verdict: string;
  verdict_text: string;
}

export interface Waits {
  approval_ms: number | null;
  probable_approval_ms: number | null;
  questions_ms: number | null;
  refusals_ms: number | null;
}

export interface WatchSet {
  condition: string;
  created_at: string;
  enabled: boolean;
  id: string;
  last_evaluated_at: string | null;
  last_matched_at: string | null;
  last_value: number | null;
  lens: string;
  metric: string;
  success: boolean;
  target_system_id: string;
  threshold: number;
}

export interface Watches {
  agent_id: string;
  watches: SavedWatch[];
  webhook: Webhook | null;
}

export interface Webhook {
  failure: string | null;
  host: string;
  last_posted_at: string | null;
}

export interface Why {
  by_cost: Cause[];
  by_time: Cause[];
  cost_usd: number | null;
  longest_waits: LongWait[];
}

export interface Worsened {
  failure_rate_delta: number | null;
  latency_change_ratio: number | null;
  target: string;
}
