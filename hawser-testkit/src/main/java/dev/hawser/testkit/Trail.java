package dev.hawser.testkit;

import dev.hawser.Connection;
import dev.hawser.Listener;
import dev.hawser.Node;
import dev.hawser.internal.node.Hosting;
import dev.hawser.internal.node.Nodes;
import dev.hawser.internal.owner.Owned;
import dev.hawser.internal.text.Addresses;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Follows one node, and records in the current {@link Scope} the node and each listener and connection that it returns.
 * Connections are not wrapped, so the data path is the same with and without the check.
 */
final class Trail {
    private static final Set<String> PLUMBING = Set.of(
            Scope.Origin.class.getName(),
            Trail.class.getName(),
            Follower.class.getName(),
            LiveNode.class.getName(),
            LiveWorld.class.getName(),
            TestHost.class.getName(),
            Node.class.getName(),
            Nodes.class.getName());

    private volatile boolean closed;
    private volatile boolean sealed;

    static void followRealNodes() {
        Nodes.decorateWith(node -> new Trail().follow(node));
    }

    /** Returns the node to give to the application, which is the same one unless a leak check is running. */
    Node follow(Node node) {
        if (!Scope.anyActive()) {
            return node;
        }
        Scope.record(new Scope.Opened("a node", here(), () -> !closed, node::closeAsync));
        return proxy(Node.class, new Follower(node, this::markClosed), Hosting.class);
    }

    /** Marks the node as closed, and with it all of its listeners and connections. */
    void markClosed() {
        closed = true;
    }

    /** Keeps what is open now recorded as a leak, even though the test network is about to close it. */
    void seal() {
        sealed = true;
    }

    private Listener follow(Listener listener) {
        AtomicBoolean open = new AtomicBoolean(true);
        String what = "a listener on " + Addresses.format(listener.address());
        Scope.record(new Scope.Opened(what, here(), () -> open.get() && !closed, listener::closeAsync));
        // A lease closes a listener without going through the proxy, so watch the listener's owner too.
        ((Owned) listener).owner().whenClosed(() -> open.compareAndSet(true, sealed));
        return proxy(Listener.class, new Follower(listener, () -> open.set(false)), Owned.class);
    }

    private void follow(Connection connection, Scope.Origin origin) {
        AtomicBoolean open = new AtomicBoolean(true);
        String what = "a connection with " + Addresses.format(connection.remoteAddress());
        Scope.record(new Scope.Opened(what, origin, () -> open.get() && !closed, () -> {
            connection.abort();
            return connection.closed();
        }));
        var _ = connection.closed().whenComplete((_, _) -> open.set(sealed));
    }

    private static <T> T proxy(Class<T> type, InvocationHandler handler, Class<?>... also) {
        Class<?>[] types = Arrays.copyOf(also, also.length + 1);
        types[also.length] = type;
        return type.cast(Proxy.newProxyInstance(type.getClassLoader(), types, handler));
    }

    private static Scope.Origin here() {
        Scope.Origin origin = new Scope.Origin();
        StackTraceElement[] callers = Arrays.stream(origin.getStackTrace())
                .dropWhile(frame -> PLUMBING.contains(frame.getClassName())
                        || frame.getClassName().contains("$Proxy"))
                .toArray(StackTraceElement[]::new);
        if (callers.length > 0) {
            origin.setStackTrace(callers);
        }
        return origin;
    }

    private final class Follower implements InvocationHandler {
        private final Object target;
        private final Runnable onClose;

        Follower(Object target, Runnable onClose) {
            this.target = target;
            this.onClose = onClose;
        }

        @Override
        @SuppressWarnings("ReferenceEquality")
        public @Nullable Object invoke(Object proxy, Method method, @Nullable Object @Nullable [] given)
                throws Throwable {
            @Nullable Object[] arguments = given == null ? new Object[0] : given;
            switch (method.getName()) {
                case "equals" -> {
                    return proxy == arguments[0] || target == arguments[0];
                }
                case "close", "closeAsync", "drain" -> onClose.run();
                case "onAccept" -> arguments[0] = following(Objects.requireNonNull(arguments[0], "handler"));
                default -> {}
            }
            Object result = Reflection.invoke(target, method, arguments);
            if (result instanceof Connection connection) {
                follow(connection, here());
            } else if (result instanceof CompletableFuture<?> future) {
                // The caller gets the engine's own future, so that cancelling it still abandons the attempt.
                Scope.Origin origin = here();
                var _ = future.thenAccept(value -> {
                    if (value instanceof Connection connection) {
                        follow(connection, origin);
                    }
                });
            }
            return result instanceof Listener listener ? follow(listener) : result;
        }

        @SuppressWarnings("unchecked") // It is onAccept's argument.
        private Consumer<Connection> following(Object handler) {
            Scope.Origin origin = here();
            return connection -> {
                follow(connection, origin);
                ((Consumer<Connection>) handler).accept(connection);
            };
        }
    }
}
