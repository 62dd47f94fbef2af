"""The orchestrator's database. Append to `MIGRATIONS`; never edit an entry."""

MIGRATIONS = (
    """
    CREATE TABLE events (
        chat TEXT NOT NULL,
        seq INTEGER NOT NULL,
        request_id TEXT,
        kind TEXT,
        data BLOB NOT NULL,
        PRIMARY KEY (chat, seq)
    );
    CREATE UNIQUE INDEX events_by_request ON events (chat, request_id) WHERE request_id IS NOT NULL;
    CREATE INDEX resets ON events (chat, seq) WHERE kind = 'conversation_reset';
    CREATE TABLE busy_chats (chat TEXT PRIMARY KEY);
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE VIRTUAL TABLE history USING fts5 (
        words, text UNINDEXED, owner UNINDEXED, speaker UNINDEXED, time_ms UNINDEXED,
        tokenize = 'unicode61 remove_diacritics 2'
    );
    CREATE TABLE jobs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        call_id TEXT NOT NULL UNIQUE,
        chat TEXT NOT NULL,
        agent TEXT NOT NULL,
        workdir TEXT NOT NULL,
        task TEXT NOT NULL,
        cron TEXT,
        due REAL NOT NULL,
        paused INTEGER NOT NULL DEFAULT 0
    )
    """,
    """
    ALTER TABLE jobs ADD kind TEXT NOT NULL DEFAULT 'task';
    ALTER TABLE jobs ADD every INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE jobs ADD command TEXT NOT NULL DEFAULT '';
    ALTER TABLE jobs ADD allowed BLOB NOT NULL DEFAULT x'';
    ALTER TABLE jobs ADD runs INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE jobs ADD planned_at REAL NOT NULL DEFAULT 0;
    ALTER TABLE jobs ADD result TEXT NOT NULL DEFAULT '';
    ALTER TABLE jobs ADD untold TEXT NOT NULL DEFAULT '';
    ALTER TABLE jobs ADD calm_at REAL NOT NULL DEFAULT 0
    """,
    # Whoever changes the events under a saved state, another release or the owner, thereby discards it.
    """
    CREATE TABLE saved_states (chat TEXT PRIMARY KEY, seq INTEGER NOT NULL, data BLOB NOT NULL);
    CREATE TRIGGER event_added AFTER INSERT ON events BEGIN
        DELETE FROM saved_states WHERE chat = new.chat AND seq >= new.seq;
    END;
    CREATE TRIGGER event_changed AFTER UPDATE ON events BEGIN
        DELETE FROM saved_states WHERE chat IN (old.chat, new.chat);
    END;
    CREATE TRIGGER event_deleted AFTER DELETE ON events BEGIN
        DELETE FROM saved_states WHERE chat = old.chat AND seq >= old.seq;
    END
    """,
    """
    CREATE TABLE tasks (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        key TEXT NOT NULL UNIQUE,
        chat TEXT NOT NULL,
        number INTEGER UNIQUE,
        checkpoint TEXT NOT NULL UNIQUE,
        work BLOB NOT NULL,
        setting BLOB NOT NULL,
        reset_seq INTEGER NOT NULL,
        message_seq INTEGER NOT NULL,
        starts_at REAL NOT NULL,
        stage INTEGER NOT NULL DEFAULT 0,
        relayed_seq INTEGER NOT NULL DEFAULT 0,
        draft_waits INTEGER NOT NULL DEFAULT 0
    );
    CREATE INDEX tasks_by_stage ON tasks (stage)
    """,
    # `hook` is empty for `gateway notify`. `told` is a time, and `for_task` is emptied when a task takes it.
    """
    CREATE TABLE alerts (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        hook TEXT NOT NULL,
        key TEXT NOT NULL,
        received REAL NOT NULL,
        told REAL NOT NULL DEFAULT 0,
        size INTEGER NOT NULL,
        for_task TEXT NOT NULL,
        display BLOB NOT NULL
    );
    CREATE INDEX alerts_by_told ON alerts (told, hook);
    CREATE INDEX alerts_by_hook ON alerts (hook, received, size, key);
    CREATE INDEX alerts_for_tasks ON alerts (hook, told) WHERE for_task != ''
    """,
)
