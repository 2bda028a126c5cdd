/** The routes of one agent. `agentId` is its id or name; undefined is the client's own. */

import { PublicRoutes, segment } from './public-routes.js';
import type { Mark, Marks } from '../contracts/answers.js';
import type * as results from '../contracts/results.js';
import type { Json, LensOptions, Moment } from '../contracts/results.js';
import type { Request } from '../delivery/transport.js';

type AgentId = string | undefined | null;

export abstract class AgentRoutes extends PublicRoutes {
  abstract flush(): Promise<boolean>;

  protected async agentRequest(
    method: string,
    agentId: AgentId,
    route: string,
    request?: Request,
  ): Promise<any> {
    const { connection } = this;
    await this.flush();
    return connection.request(
      method,
      `/api/v1/agent/${segment(agentId || connection.agentId)}${route}`,
      request,
    );
  }

  /** Any lens by its name, such as one that a newer server has. A text in place of options is the scope. */
  getLens(agentId: AgentId, lens: string, options: object | results.Scope = {}): Promise<any> {
    const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
    // With `TZ=EST+5` or the like, this machine has no zone that a server would know.
    const tz = zone?.includes('/') && zone !== 'Etc/Unknown' ? zone : 'UTC';
    const query = { tz, ...(typeof options === 'string' ? { scope: options } : options) };
    return this.agentRequest('GET', agentId, `/${segment(lens)}`, { query });
  }

  /** Where the time goes, and what fails. */
  getFrictionReport(
    agentId?: string,
    options?: LensOptions | results.Scope,
  ): Promise<results.FrictionReport> {
    return this.getLens(agentId, 'friction', options);
  }

  /** Calls and time by day. */
  getActivity(agentId?: string, options?: LensOptions): Promise<results.ActivityReport> {
    return this.getLens(agentId, 'activity', options);
  }

  /** What to change, best first, with the evidence. */
  getAdvice(agentId?: string, options?: LensOptions): Promise<results.AdviceReport> {
    return this.getLens(agentId, 'advice', options);
  }

  /** This window against the one before. */
  getTrend(agentId?: string, options?: LensOptions): Promise<results.TrendReport> {
    return this.getLens(agentId, 'trend', options);
  }

  /** Which signals receipts carry, and what each gap would unlock. */
  getCoverage(agentId?: string, options?: LensOptions): Promise<results.CoverageReport> {
    return this.getLens(agentId, 'coverage', options);
  }

  /** How much each declared or called target is used. */
  getRevealedPreference(agentId?: string, options?: LensOptions): Promise<results.PreferenceReport> {
    return this.getLens(agentId, 'revealed-preference', options);
  }

  /** Declared and never used; used and never declared. */
  getCompositionDiff(
    agentId?: string,
    options?: LensOptions & { window_days?: number },
  ): Promise<results.CompositionDiffReport> {
    return this.getLens(agentId, 'composition-diff', options);
  }

  /** Visible failures by target. */
  getFailureRegistry(agentId?: string, options?: LensOptions): Promise<results.FailuresReport> {
    return this.getLens(agentId, 'failure-registry', options);
  }

  /** Targets that never fail and keep their speed. */
  getStableCorridors(agentId?: string, options?: LensOptions): Promise<results.CorridorsReport> {
    return this.getLens(agentId, 'stable-corridors', options);
  }

  /** Sequences of calls that recur. */
  getCompensation(agentId?: string, options?: LensOptions): Promise<results.CompensationReport> {
    return this.getLens(agentId, 'compensation', options);
  }

  /** The agent's composition and lifetime counts. */
  getProfile(agentId?: string, options?: LensOptions): Promise<results.ProfileReport> {
    return this.getLens(agentId, 'profile', options);
  }

  /** The receipt log, newest first. Pass `next_cursor` as `cursor` for the next page. */
  getReceipts(agentId?: string, options?: results.LogOptions): Promise<results.LogReport> {
    return this.getLens(agentId, 'receipts', options);
  }

  /** Sessions, newest first. */
  getSessions(agentId?: string, options?: LensOptions): Promise<results.SessionsReport> {
    return this.getLens(agentId, 'sessions', options);
  }

  /** One session's calls in order. */
  getTimeline(agentId?: string, options?: LensOptions): Promise<results.TimelineReport> {
    return this.getLens(agentId, 'timeline', options);
  }

  /** One target in depth. */
  getTarget(
    agentId: AgentId,
    options: LensOptions & { target: string; operation?: string },
  ): Promise<results.TargetReport> {
    return this.getLens(agentId, 'target', options);
  }

  getAgent(agentId?: string): Promise<results.Agent> {
    return this.agentRequest('GET', agentId, '');
  }

  /** Every composition that the agent has had, newest first. */
  getCompositions(agentId?: string): Promise<results.Compositions> {
    return this.agentRequest('GET', agentId, '/compositions');
  }

  getWhatsNew(agentId?: string, query?: { since?: Moment }): Promise<results.News> {
    return this.agentRequest('GET', agentId, '/whats-new', { query });
  }

  /** One table of the agent's rows, as the content of a file. By default its receipts, in Parquet. */
  export(agentId?: string, options?: results.ExportOptions): Promise<Uint8Array> {
    return this.getLens(agentId, 'export', options);
  }

  /** The unread ones; with `read`, all. A boolean in place of options says whether to leave out the read. */
  getNotifications(
    agentId?: string,
    options?: { read?: boolean; since?: Moment; limit?: number } | boolean,
  ): Promise<results.Notifications> {
    const query = typeof options === 'boolean' ? { read: !options } : options;
    return this.agentRequest('GET', agentId, '/notifications', { query });
  }

  markNotificationRead(agentId: AgentId, notificationId: string): Promise<results.Success> {
    return this.agentRequest('POST', agentId, `/notifications/${segment(notificationId)}/read`);
  }

  acknowledgeNotification(
    agentId: AgentId,
    notificationId: string,
    reason?: string,
  ): Promise<results.Acknowledged> {
    return this.agentRequest('POST', agentId, `/notifications/${segment(notificationId)}/acknowledge`, {
      body: { reason },
    });
  }

  getSubscriptions(agentId?: string): Promise<results.Subscriptions> {
    return this.agentRequest('GET', agentId, '/subscriptions');
  }

  /** To a target or a skill outside the composition, whose components are subscribed already. */
  subscribe(
    agentId: AgentId,
    body: { target_system_id?: string; skill_hash?: string; min_anomaly_signals?: number },
  ): Promise<results.Success> {
    return this.agentRequest('POST', agentId, '/subscriptions', { body });
  }

  unsubscribe(agentId: AgentId, targetOrHash: string): Promise<results.Success> {
    return this.agentRequest('DELETE', agentId, `/subscriptions/${segment(targetOrHash)}`);
  }

  getWatches(agentId?: string, query?: { enabled?: boolean }): Promise<results.Watches> {
    return this.agentRequest('GET', agentId, '/watches', { query });
  }

  /** Notifies when a target's metric crosses the threshold. */
  setWatch(agentId: AgentId, body: results.Watch): Promise<results.WatchSet> {
    return this.agentRequest('POST', agentId, '/watches', { body });
  }

  /** Where this agent's watches post. No URL turns that off. */
  setWatchWebhook(agentId: AgentId, url: string | null = null): Promise<Json> {
    return this.agentRequest('POST', agentId, '/watches/webhook', { body: { url } });
  }

  deleteWatch(agentId: AgentId, watchId: string): Promise<results.Success> {
    return this.agentRequest('DELETE', agentId, `/watches/${segment(watchId)}`);
  }

  getPatterns(agentId?: string, query?: { active?: boolean }): Promise<results.Patterns> {
    return this.agentRequest('GET', agentId, '/patterns', { query });
  }

  dismissPattern(agentId: AgentId, patternType: string, reason?: string): Promise<results.Dismissed> {
    return this.agentRequest('POST', agentId, `/patterns/${segment(patternType)}/dismiss`, {
      body: { reason },
    });
  }

  /** Shares a lens's text with anyone who has the link. */
  createSnapshot(
    agentId: AgentId,
    body: { lens: string; result_text: string; query?: Json; expires_in_days?: number },
  ): Promise<results.SnapshotLink> {
    return this.agentRequest('POST', agentId, '/snapshots', { body });
  }

  getSnapshots(agentId?: string): Promise<results.Snapshots> {
    return this.agentRequest('GET', agentId, '/snapshots');
  }

  deleteSnapshot(agentId: AgentId, shortId: string): Promise<results.Success> {
    return this.agentRequest('DELETE', agentId, `/snapshots/${segment(shortId)}`);
  }

  getMarks(agentId?: string): Promise<Marks> {
    return this.agentRequest('GET', agentId, '/marks');
  }

  /** Notes a change that you made, so that before and after can be compared. */
  addMark(agentId: AgentId, name: string, options: { at?: string } = {}): Promise<Mark> {
    return this.agentRequest('POST', agentId, '/marks', { body: { name, ...options } });
  }

  deleteMark(agentId: AgentId, markId: string): Promise<results.Success> {
    return this.agentRequest('DELETE', agentId, `/marks/${segment(markId)}`);
  }
}
