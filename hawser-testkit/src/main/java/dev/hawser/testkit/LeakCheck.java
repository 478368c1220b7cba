package dev.hawser.testkit;

import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * A JUnit 5 extension that fails a test which leaves a node, a listener or a connection open, shows where each was
 * opened, and closes them. It follows the nodes of {@link dev.hawser.Node#open} and of a {@link TestNetwork} alike.
 *
 * <p>What is opened from {@code @BeforeEach} on must be closed by the end of that test, and what is opened earlier by
 * the end of the class. Closing a node closes all that it owns. The extension counts what any thread opens, so its
 * tests must not run in parallel with others that use Hawser.
 *
 * <p>It allows 2 s for what is already closing, waits up to 15 s for the leaks to close, and then
 * throws an {@link AssertionError}.
 */
public final class LeakCheck implements BeforeAllCallback, BeforeEachCallback {
    /** Creates the extension, as {@code @ExtendWith(LeakCheck.class)} does. */
    public LeakCheck() {}

    @Override
    public void beforeAll(ExtensionContext context) {
        begin(context);
    }

    @Override
    public void beforeEach(ExtensionContext context) {
        begin(context);
    }

    /**
     * Ends the scope through JUnit's store, which closes after all callbacks. So what other extensions and
     * {@code @AutoClose} close does not count as a leak.
     */
    private static void begin(ExtensionContext context) {
        Trail.followRealNodes();
        context.getStore(ExtensionContext.Namespace.create(LeakCheck.class)).put(new Object(), new End(Scope.begin()));
    }

    @SuppressWarnings(
            "deprecation") // JUnit closes only a CloseableResource before 5.13, and prefers AutoCloseable since.
    private record End(Scope scope) implements AutoCloseable, ExtensionContext.Store.CloseableResource {
        @Override
        public void close() {
            scope.end();
        }
    }
}
