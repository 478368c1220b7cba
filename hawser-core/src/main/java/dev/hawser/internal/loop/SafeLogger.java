package dev.hawser.internal.loop;

import java.util.ResourceBundle;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A logger that never throws. The application's logging backend may throw, and so may building a message when the heap
 * is exhausted.
 */
record SafeLogger(System.Logger target) implements System.Logger {
    @Override
    public String getName() {
        return target.getName();
    }

    @Override
    public boolean isLoggable(Level level) {
        try {
            return target.isLoggable(level);
        } catch (Throwable _) {
            return false;
        }
    }

    @Override
    public void log(Level level, Supplier<String> message) {
        try {
            target.log(level, message);
        } catch (Throwable _) {
            // There is nowhere left to report it.
        }
    }

    @Override
    public void log(Level level, @Nullable ResourceBundle bundle, String message, @Nullable Throwable error) {
        try {
            target.log(level, bundle, message, error);
        } catch (Throwable _) {
            // There is nowhere left to report it.
        }
    }

    @Override
    public void log(Level level, @Nullable ResourceBundle bundle, String format, Object @Nullable ... parameters) {
        try {
            target.log(level, bundle, format, parameters);
        } catch (Throwable _) {
            // There is nowhere left to report it.
        }
    }
}
