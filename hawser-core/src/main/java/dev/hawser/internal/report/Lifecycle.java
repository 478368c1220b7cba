package dev.hawser.internal.report;

import java.util.function.Supplier;
import jdk.jfr.Category;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.StackTrace;

/** Reports the steps of a resource's life to the flight recorder, if that is running. */
public final class Lifecycle {
    /** Whether the flight recorder's module is present. A trimmed runtime may lack it. */
    private static final boolean PRESENT =
            ModuleLayer.boot().findModule("jdk.jfr").isPresent();

    private Lifecycle() {}

    public static boolean isRecorded() {
        return PRESENT && FlightRecorder.isInitialized();
    }

    /** To be called only if {@link #isRecorded}. */
    public static void record(String step, long id, String kind, Supplier<String> detail, String reason) {
        Step.emit(step, id, kind, detail, reason);
    }

    @Name("dev.hawser.Lifecycle")
    @Label("Hawser Lifecycle")
    @Category("Hawser")
    @StackTrace(false)
    @SuppressWarnings("UnusedVariable") // The recorder reads the fields.
    private static final class Step extends jdk.jfr.Event {
        private String step = "";
        private long id;
        private String kind = "";
        private String detail = "";
        private String reason = "";

        static void emit(String step, long id, String kind, Supplier<String> detail, String reason) {
            Step event = new Step();
            if (event.isEnabled()) {
                event.step = step;
                event.id = id;
                event.kind = kind;
                event.detail = detail.get();
                event.reason = reason;
                event.commit();
            }
        }
    }
}
