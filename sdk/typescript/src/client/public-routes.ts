/** The routes that are no one agent's: the network, the resolver, the skill catalog and operations. */

import type { Connection } from '../delivery/connection.js';
import { setting } from '../delivery/home.js';
import type { Composition, Json, Moment, Page, ProviderClass, SkillFilters, SkillSearch } from '../contracts/results.js';

export const segment = encodeURIComponent;

export abstract class PublicRoutes {
  constructor(protected connection: Connection) {}

  #read(path: string, query?: object): Promise<any> {
    return this.connection.public('GET', path, { query });
  }

  #operate(key: string, method: string, route: string, query?: object): Promise<any> {
    const headers = { Authorization: `Bearer ${key.trim()}` };
    return this.connection.public(method, `/api/v1/operator/${route}`, { query, headers });
  }

  /** The server's and the pipeline's health. */
  getHealth(): Promise<Json> {
    return this.#read('/api/v1/health');
  }

  /** In Prometheus's text format. A team's server asks for the key, by default `ACR_OPERATOR_KEY`. */
  async getMetrics(operatorKey = setting('ACR_OPERATOR_KEY')): Promise<string> {
    const key = operatorKey.trim();
    const headers: Record<string, string> = key ? { Authorization: `Bearer ${key}` } : {};
    return new TextDecoder().decode(await this.connection.public('GET', '/metrics', { headers }));
  }

  /** The fleet's totals, for the holder of `ACR_OPERATOR_KEY`. */
  getFleet(operatorKey: string, query: { quiet_hours?: number } = {}): Promise<Json> {
    return this.#operate(operatorKey, 'GET', 'fleet', query);
  }

  /** The fleet's time, failures and cost, `by` team, project, host, model or target. */
  getFleetReport(operatorKey: string, query: Record<string, string | number> = {}): Promise<Json> {
    return this.#operate(operatorKey, 'GET', 'report', query);
  }

  /** What would help the fleet most, and its MCP servers and skills. */
  getFleetAdvice(operatorKey: string, query: Record<string, string> = {}): Promise<Json> {
    return this.#operate(operatorKey, 'GET', 'advice', query);
  }

  getMembers(operatorKey: string): Promise<Json> {
    return this.#operate(operatorKey, 'GET', 'members');
  }

  /** In place of any earlier one. All agents that join with it are one vote. */
  issueMemberToken(operatorKey: string, member: string): Promise<Json> {
    return this.#operate(operatorKey, 'POST', `members/${segment(member)}/token`);
  }

  /** Also evicts the member's agents. */
  revokeMemberToken(operatorKey: string, member: string): Promise<Json> {
    return this.#operate(operatorKey, 'DELETE', `members/${segment(member)}/token`);
  }

  getFleetAgents(operatorKey: string): Promise<Json> {
    return this.#operate(operatorKey, 'GET', 'agents');
  }

  evictAgent(operatorKey: string, agentId: string): Promise<Json> {
    return this.#operate(operatorKey, 'POST', `agents/${segment(agentId)}/eviction`);
  }

  readmitAgent(operatorKey: string, agentId: string): Promise<Json> {
    return this.#operate(operatorKey, 'DELETE', `agents/${segment(agentId)}/eviction`);
  }

  getLenses(): Promise<Json> {
    return this.#read('/api/v1/lenses');
  }

  getSnapshot(shortId: string): Promise<Json> {
    return this.#read(`/api/v1/snapshots/${segment(shortId)}`);
  }

  getNetworkStatus(): Promise<Json> {
    return this.#read('/api/v1/network/status');
  }

  getCohortBaselines(providerClass: ProviderClass): Promise<Json> {
    return this.#read('/api/v1/baselines/cohort', { provider_class: providerClass });
  }

  getNetworkSkills(query?: Page & { sort?: string; min_anomaly_signals?: number }): Promise<Json> {
    return this.#read('/api/v1/network/skills', query);
  }

  getNetworkSkill(hashOrName: string): Promise<Json> {
    return this.#read(`/api/v1/network/skills/${segment(hashOrName)}`);
  }

  checkSkill(hashOrName: string): Promise<Json> {
    return this.#read(`/v1/skill/${segment(hashOrName)}`);
  }

  checkAgent(agentId: string): Promise<Json> {
    return this.#read(`/v1/agent/${segment(agentId)}`);
  }

  /** What the network knows of each component. */
  checkComposition(composition: Composition): Promise<Json> {
    return this.connection.public('POST', '/v1/composition/check', { body: { composition } });
  }

  /** As `checkComposition`, in a request that a CDN can cache. */
  checkComponents(components: { skill_hashes?: string[]; targets?: string[] }): Promise<Json> {
    return this.#read('/v1/composition/check', {
      skill_hash: components.skill_hashes,
      target: components.targets,
    });
  }

  getSystemHealth(systemId: string): Promise<Json> {
    return this.#read(`/v1/system/${segment(systemId)}/health`);
  }

  getActiveSignals(): Promise<Json[]> {
    return this.#read('/v1/threats/active');
  }

  getResolverHealth(): Promise<Json> {
    return this.#read('/v1/health');
  }

  searchSkills(query: string, filters?: SkillFilters): Promise<SkillSearch> {
    return this.#read('/api/v1/skill-catalog/search', { q: query, ...filters });
  }

  listSkills(query?: Page & Pick<SkillFilters, 'source' | 'category' | 'status'>): Promise<Json> {
    return this.#read('/api/v1/skill-catalog', query);
  }

  /** One entry, by its id, its name or any hash that it has had. */
  getSkillCatalog(skill: string): Promise<Json> {
    return this.#read(`/api/v1/skill-catalog/${segment(skill)}`);
  }

  getSkillVersions(skill: string): Promise<Json> {
    return this.#read(`/api/v1/skill-catalog/${segment(skill)}/versions`);
  }

  getSkillChanges(since?: Moment, query?: { limit?: number }): Promise<Json> {
    return this.#read('/api/v1/skill-catalog/changes', { since, ...query });
  }

  getCrawlSources(): Promise<Json> {
    return this.#read('/api/v1/skill-catalog/sources');
  }
}
