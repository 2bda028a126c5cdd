-- One row for each agent, hour, session, subagent, price tier and `part` of the context: the input that it was billed as.
-- Needs turns.
-- A result is sent again with every later message of its thread, until the context is dropped. That is an epoch.
with events as (
    select
        $cell, session_id, subagent_id, receipt_id, request_timestamp_ms, response_timestamp_ms,
        hash(agent_id, day, session_id, subagent_id) as thread,
        turn_kind is not null as is_compaction,
        -- Only a reader of transcripts can tell.
        coalesce(is_first, if(reader_version is not null, false, null)) as is_start,
        whole_hour(request_timestamp_ms) as hour_ms,
        price_tier(turn_kind, input_tokens, cache_write_tokens, cache_read_tokens) as tier,
        coalesce(is_fast, false) as is_fast,
        coalesce(input_tokens, 0) as plain,
        coalesce(cache_write_tokens, 0) as written,
        coalesce(cache_write_1h_tokens, 0) as written_1h,
        coalesce(cache_read_tokens, 0) as cached,
        plain + written + cached as size
    from turns
    where session_id is not null
        and (turn_kind = 'compaction' or (is_message(turn_kind, operation) and input_tokens is not null))
),

ordered as (
    select
        *,
        row_number() over in_thread as place,
        -- Not every host logs a compaction.
        is_compaction or coalesce(size < lag(size) over in_thread / 2, false) as is_drop,
        lag({
            'size': size, 'ended_ms': response_timestamp_ms, 'model': model, 'is_cached': written + cached > 0,
            'ttl_ms': if(written_1h > 0, 3600000, 300000), 'is_compaction': is_compaction,
            'key': hash($cell, hour_ms, tier, is_fast)
        }) over in_thread as prior
    from events
    where is_compaction or size > 0
    window in_thread as (partition by thread order by response_timestamp_ms, is_compaction, receipt_id)
),

-- A run is a stretch of messages that have one price.
numbered as (
    select
        *,
        sum(is_drop::integer) over so_far as epoch,
        sum(is_drop::integer) over (partition by thread) as last_epoch,
        max(if(
            is_drop or prior is null or prior.is_compaction or prior.key != hash($cell, hour_ms, tier, is_fast), place, 0
        )) over so_far as run,
        -- The message before the day's first is not at hand. If most was cached, the rest is taken to be new.
        least(coalesce(prior.size, if(cached >= 0.9 * size, cached, size)), size) as old_size,
        -- How much of the old context missed the cache, and how each token that is not read from it is billed.
        1 - least(1, cached / greatest(old_size, 1)) as miss,
        plain / greatest(plain + written, 1) as new_plain,
        written / greatest(plain + written, 1) as new_written,
        written_1h / greatest(plain + written, 1) as new_1h
    from ordered
    window so_far as (partition by thread order by place rows unbounded preceding)
),

-- What one token that first comes with this message is billed as, to the end of the run.
messages as materialized (
    select
        *,
        new_plain + coalesce(sum(miss * new_plain) over rest_of_run, 0) as own_plain,
        new_written + coalesce(sum(miss * new_written) over rest_of_run, 0) as own_written,
        new_1h + coalesce(sum(miss * new_1h) over rest_of_run, 0) as own_1h,
        1 + count(*) over rest_of_run - own_plain - own_written as own_cached
    from numbered
    where not is_compaction
    window rest_of_run as (partition by thread, run order by place desc rows between unbounded preceding and 1 preceding)
),

runs as materialized (
    select
        $cell, session_id, subagent_id, hour_ms, tier, is_fast, thread, run, epoch, last_epoch,
        sum(miss * new_plain) as plain, sum(miss * new_written) as written, sum(miss * new_1h) as written_1h,
        sum(1 - miss * (new_plain + new_written)) as cached
    from messages
    group by all
),

makers as (
    select thread, made_calls_since(request_timestamp_ms, response_timestamp_ms) as since_ms, min(place) as place
    from messages
    group by all
),

-- A size is only an estimate of tokens, so a message's results together get at most what the input grew by.
sized as (
    select
        m.* exclude (model), c.target_system_id, c.operation, c.response_size_bytes,
        result_tokens(c.response_size_bytes, m.model) as estimate,
        estimate * least(1, greatest(m.size - m.prior.size, 0) / sum(estimate) over (partition by m.thread, m.place)) as tokens
    from (select *, hash(agent_id, day, session_id, subagent_id) as thread from calls where response_size_bytes is not null) as c
    asof join makers as k on c.thread = k.thread and c.request_timestamp_ms >= k.since_ms
    join messages as m on m.thread = k.thread and m.place = k.place + 1
    where not m.is_drop
),

results as materialized (
    select
        thread, run, epoch, target_system_id, operation,
        count(*) as item_count, sum(tokens) as token_count, max(tokens) as largest_tokens,
        sum(response_size_bytes) as result_bytes, sum(if(epoch = last_epoch, tokens, 0)) as kept_tokens,
        sum(tokens * own_plain) as plain, sum(tokens * own_written) as written,
        sum(tokens * own_1h) as written_1h, sum(tokens * own_cached) as cached
    from sized
    group by all
),

-- Before the day's first message, a thread that goes on has waited at least since midnight.
expired as (
    select *, old_size - cached as lost
    from messages
    where not is_drop and miss > 0.1 and old_size - cached >= 1024 and if(
        prior is null,
        is_start is false and written + cached > 0 and request_timestamp_ms % 86400000 >= 300000,
        prior.is_cached and not prior.is_compaction and prior.model = model
            and request_timestamp_ms - prior.ended_ms >= prior.ttl_ms
    )
),

parts as (
    select 'result' as part, * exclude (epoch) from results
    union all by name
    select
        'result' as part, r.thread, later.run, target_system_id, operation,
        token_count * later.plain as plain, token_count * later.written as written,
        token_count * later.written_1h as written_1h, token_count * later.cached as cached
    from results as r
    join runs as later on later.thread = r.thread and later.epoch = r.epoch and later.run > r.run
    union all by name
    select 'older' as part, thread, run, plain, written, written_1h, cached from runs where epoch = 0
    union all by name
    select 'drop' as part, thread, min(run) as run from runs where last_epoch > 0 group by all
    union all by name
    select 'start' as part, thread, run, 1 as item_count, size as token_count, plain, written, written_1h, cached
    from messages
    where coalesce(is_start, place = 1)
    union all by name
    select
        'expiry' as part, thread, run, 1 as item_count, lost as token_count, lost * new_plain as plain,
        lost * new_written as written, lost * new_1h as written_1h, -lost as cached
    from expired
)

select
    $cell,
    session_id,
    subagent_id,
    hour_ms::bigint as hour_ms, -- The hour that dates the price.
    tier::bigint as tier, -- Each message had more input than this.
    is_fast::boolean as is_fast, -- They ran in fast mode.
    part::varchar as part, -- `result`: a tool's. `older`: one token from an earlier day. `drop`: the context was dropped that day. `start`: a first message. `expiry`: what an expired cache added.
    target_system_id,
    operation,
    sum(item_count)::bigint as item_count, -- Results, starts or expiries.
    sum(token_count)::double as token_count, -- Their tokens, each counted once.
    max(largest_tokens)::double as largest_tokens, -- Of the largest result.
    sum(result_bytes)::bigint as result_bytes, -- The results' sizes.
    sum(kept_tokens)::double as kept_tokens, -- Tokens of results that were still in the context when the day ended.
    sum(p.plain)::double as input_tokens, -- Billed as uncached input.
    sum(p.written)::double as cache_write_tokens, -- Billed as cache writes.
    sum(p.written_1h)::double as cache_write_1h_tokens, -- The part of those that is kept for an hour.
    sum(p.cached)::double as cache_read_tokens, -- Billed as cache reads.
from parts as p
join runs using (thread, run)
group by all
