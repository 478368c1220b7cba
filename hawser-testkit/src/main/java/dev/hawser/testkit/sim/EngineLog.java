package dev.hawser.testkit.sim;

import dev.hawser.internal.fabric.FabricException;
import dev.hawser.testkit.sim.os.World;
import java.util.Arrays;
import java.util.logging.Filter;
import java.util.logging.Level;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Sends what the engine logs during a simulation to that run's trace. The engine survives its own bugs by catching and
 * logging them, so a logged error is a violation, unless it is a failure of the fabric or the test injected it. Other
 * threads log as before.
 */
final class EngineLog implements Filter {
    private static final int FRAMES_SHOWN = 8;
    private static final ThreadLocal<@Nullable World> CURRENT = new ThreadLocal<>();
    /** Held, because the logging framework forgets a logger's filter when nothing refers to it. */
    private static final Logger LOGGER = Logger.getLogger("dev.hawser");

    private final @Nullable Filter next;

    private EngineLog(@Nullable Filter next) {
        this.next = next;
    }

    static synchronized void capture(World world) {
        if (!(LOGGER.getFilter() instanceof EngineLog)) {
            LOGGER.setFilter(new EngineLog(LOGGER.getFilter()));
        }
        CURRENT.set(world);
    }

    static void release() {
        CURRENT.remove();
    }

    static String describe(Throwable error) {
        return error
                + Arrays.stream(error.getStackTrace())
                        .limit(FRAMES_SHOWN)
                        .map(frame -> "\n    at " + frame)
                        .collect(Collectors.joining());
    }

    @Override
    public boolean isLoggable(LogRecord entry) {
        World world = CURRENT.get();
        if (world == null) {
            return next == null || next.isLoggable(entry);
        }
        Throwable error = entry.getThrown();
        if (entry.getLevel().equals(Level.SEVERE)
                && error != null
                && !(error instanceof FabricException)
                && !world.isInjected(error)) {
            world.violation("engine", entry.getMessage() + "\n" + describe(error));
        } else {
            world.log("engine", "logs", entry.getMessage());
        }
        return false;
    }
}
