package dev.hawser.internal.stream;

import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.ReplyHandler;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.wire.Records;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A stream's calls whose replies go to handlers. Their entries are reused, so a call allocates nothing. On the loop. */
final class HandledCalls {
    /** Marks the ids that are given out here. The rest of an id counts up, so a late reply meets no later call. */
    static final int ID_BIT = 1 << 29;

    private final StreamContext context;
    private final Deque<Entry> spare = new ArrayDeque<>(0);

    /** By the low bits of their ids, and at most half full. */
    private @Nullable Entry[] table = new Entry[2];

    private int count;
    private int lastId;

    HandledCalls(StreamContext context) {
        this.context = context;
    }

    /** Sends an admitted request. */
    void start(Outbox outbox, MemorySegment request, int size, long timeoutNs, ReplyHandler handler)
            throws HawserException {
        if (2 * count == table.length) {
            grow();
        }
        do {
            lastId = (lastId + 1) & (ID_BIT - 1);
        } while (table[place(lastId)] != null);
        outbox.send(request, 0, size, Records.tag(Records.REQUEST, ID_BIT | lastId));
        Entry entry = spare.isEmpty() ? new Entry() : spare.removeLast();
        entry.id = ID_BIT | lastId;
        entry.handler = handler;
        entry.timeoutNs = timeoutNs;
        entry.deadline.at(Timer.deadline(context.loop().nowNs(), timeoutNs));
        table[place(lastId)] = entry;
        count++;
    }

    /** Returns what must be given the reply with this id at once, or null if its call is over. */
    @Nullable
    MessageHandler awaiting(int id) {
        Entry entry = table[place(id)];
        return entry != null && entry.id == id ? entry : null;
    }

    void failAll(HawserException reason) {
        for (Entry entry : table.clone()) {
            if (entry != null) {
                entry.fail(reason);
            }
        }
    }

    private int place(int id) {
        return id & (table.length - 1);
    }

    private void grow() {
        @Nullable Entry[] old = table;
        table = new Entry[2 * old.length];
        for (Entry entry : old) {
            if (entry != null) {
                table[place(entry.id)] = entry;
            }
        }
    }

    private final class Entry implements MessageHandler {
        final Timer deadline = new Timer(context.loop(), this::expire);

        @Nullable
        ReplyHandler handler;

        long timeoutNs;
        int id;

        @Override
        public void onMessage(Message reply) throws Exception {
            finish().onReply(reply);
        }

        void fail(HawserException reason) {
            try {
                finish().onFailure(reason);
            } catch (Throwable e) {
                var _ = context.handlerFailed(e);
            }
        }

        private void expire() {
            fail(new HawserException.Timeout("call failed: " + Calls.noReply(context, timeoutNs), null));
        }

        private ReplyHandler finish() {
            ReplyHandler taken = Objects.requireNonNull(handler);
            handler = null;
            deadline.cancel();
            table[place(id)] = null;
            count--;
            spare.add(this);
            return taken;
        }
    }
}
