package dev.hawser.internal.tls;

import dev.hawser.internal.loop.Loop;
import java.io.IOException;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.SequencedMap;
import java.util.SequencedSet;
import javax.net.ssl.SSLContext;
import org.jspecify.annotations.Nullable;

/** A node's certificate work: the credentials that it has loaded, and the few threads on which it handshakes. Thread-safe. */
public final class Certificates {
    private static final int MAX_REMEMBERED = 64;

    private final Loop loop;
    private final int maxThreads;

    // Guarded by this.
    private final SequencedMap<TlsSettings, Credentials> loaded = new LinkedHashMap<>();
    private final SequencedSet<Runnable> waiting = new LinkedHashSet<>();
    private final SequencedSet<Runnable> strangers = new LinkedHashSet<>();
    private int threads;

    public Certificates(Loop loop) {
        this.loop = loop;
        this.maxThreads = Math.max(1, loop.fabric().processors() / 2);
    }

    /**
     * Returns the context for a handshake, from the files as they are now. It blocks. While the files are unusable, as in the middle of a renewal, the last good reading stays in force.
     */
    public SSLContext context(TlsSettings settings, boolean server) throws IOException {
        if (settings.context().isPresent() && settings.hasFiles()) {
            throw new IOException(
                    "the option tls-context takes the place of the files, so it cannot be given with them");
        } else if (settings.context().isPresent()) {
            return settings.context().get();
        } else if (server && settings.certFile().isEmpty()) {
            throw new IOException(
                    "a listener with TLS needs the option tls-cert-file or tls-context; for one without TLS, set tls=false");
        }
        Credentials last;
        synchronized (this) {
            last = loaded.get(settings);
        }
        Credentials now = last == null ? Credentials.load(settings) : last.renewed(this::warn);
        synchronized (this) {
            loaded.putLast(settings, now);
            if (loaded.size() > MAX_REMEMBERED) {
                loaded.pollFirstEntry();
            }
        }
        return now.context;
    }

    /** Runs a step, which must not throw, away from the loops. A stranger's first step waits behind all others, so that handshakes which have begun finish first. */
    public void run(Runnable step, boolean strangersFirst) {
        synchronized (this) {
            (strangersFirst ? strangers : waiting).add(step);
            if (threads == maxThreads) {
                return;
            }
            threads++;
        }
        try {
            loop.fabric().offload(this::work);
        } catch (Throwable e) {
            synchronized (this) {
                threads--;
            }
            throw e;
        }
    }

    /** Forgets a step that has not begun. */
    public synchronized void cancel(Runnable step) {
        waiting.remove(step);
        strangers.remove(step);
    }

    private void warn(IOException fault) {
        loop.errors().warn("certificate", "the earlier file stays in use, because " + fault.getMessage());
    }

    private void work() {
        for (Runnable step; (step = next()) != null; ) {
            try {
                step.run();
            } catch (Throwable e) {
                loop.errors().report("a step of a TLS handshake failed", e);
            }
        }
    }

    private synchronized @Nullable Runnable next() {
        if (waiting.isEmpty() && strangers.isEmpty()) {
            threads--;
            return null;
        }
        return (waiting.isEmpty() ? strangers : waiting).removeFirst();
    }
}
