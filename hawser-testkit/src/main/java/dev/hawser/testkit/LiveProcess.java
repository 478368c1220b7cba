package dev.hawser.testkit;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.Fabric;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.Handle;
import dev.hawser.internal.loop.Loop;
import dev.hawser.testkit.sim.SimFabric;
import dev.hawser.testkit.sim.os.SimPoller;
import java.lang.ref.WeakReference;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.locks.Condition;
import org.jspecify.annotations.Nullable;

/**
 * A simulated process whose fabric real threads can call. Whatever implements an interface of the fabric is handed out
 * behind a proxy that takes the world's lock, so a new kind of handle needs nothing here.
 */
final class LiveProcess {
    private static final ClassValue<List<Class<?>>> FABRIC_INTERFACES = new ClassValue<>() {
        @Override
        protected List<Class<?>> computeValue(Class<?> type) {
            Set<Class<?>> found = new LinkedHashSet<>();
            for (Class<?> at = type; at != null; at = at.getSuperclass()) {
                found.addAll(List.of(at.getInterfaces()));
            }
            found.removeIf(face -> face.isSealed() || !face.getPackageName().equals(Fabric.class.getPackageName()));
            return List.copyOf(found);
        }
    };

    private final LiveWorld world;
    private final SimFabric fabric;
    private final Condition thawed;
    private final Map<Object, WeakReference<Object>> proxies = new WeakHashMap<>();
    private boolean frozen;

    LiveProcess(LiveWorld world, SimFabric fabric) {
        this.world = world;
        this.fabric = fabric;
        this.thawed = world.newCondition();
    }

    Fabric fabric() {
        return (Fabric) wrap(fabric);
    }

    LiveWorld world() {
        return world;
    }

    /**
     * Wraps a simulated object for use by real threads. A handle always gets the same proxy, even as part of an event.
     * The caller must hold the world's lock.
     */
    Object wrap(Object simulated) {
        if (simulated instanceof SimPoller poller) {
            return LivePoller.over(this, poller);
        }
        if (simulated instanceof Record event) {
            return Reflection.replaceComponents(event, Handle.class, this::wrap);
        }
        List<Class<?>> faces = FABRIC_INTERFACES.get(simulated.getClass());
        if (faces.isEmpty()) {
            return simulated;
        }
        WeakReference<Object> known = proxies.get(simulated);
        Object proxy = known == null ? null : known.get();
        if (proxy == null) {
            proxy = Proxy.newProxyInstance(
                    Fabric.class.getClassLoader(), faces.toArray(Class<?>[]::new), new Locked(simulated));
            proxies.put(simulated, new WeakReference<>(proxy));
        }
        return proxy;
    }

    static Object unwrap(Object object) {
        return Proxy.isProxyClass(object.getClass()) && Proxy.getInvocationHandler(object) instanceof Locked locked
                ? locked.target
                : object;
    }

    /** The caller of this and the next four methods must hold the world's lock. */
    void freeze(boolean nowFrozen) {
        frozen = nowFrozen;
        thawed.signalAll();
    }

    void kill() {
        fabric.process().kill();
        freeze(false);
    }

    boolean isDead() {
        return fabric.process().isDead();
    }

    boolean holdsNothing() {
        return fabric.process().counts().isEmpty();
    }

    /** Blocks a loop thread while the process is frozen. The test's own threads continue, so that they can thaw it. */
    void awaitThaw() {
        while (frozen && Loop.current() != null) {
            world.await(thawed, Long.MAX_VALUE);
        }
    }

    static FabricException killed(String call) {
        return new FabricException(call, Errno.EIO, "this host was crashed, or its network closed");
    }

    private final class Locked implements InvocationHandler {
        private final Object target;

        Locked(Object target) {
            this.target = target;
        }

        @Override
        public @Nullable Object invoke(Object proxy, Method method, @Nullable Object @Nullable [] given)
                throws Throwable {
            @Nullable Object[] arguments = given == null ? new Object[0] : given;
            for (int i = 0; i < arguments.length; i++) {
                Object argument = arguments[i];
                arguments[i] = argument == null ? null : unwrap(argument);
            }
            if (method.getName().equals("offload")) {
                Thread.startVirtualThread((Runnable) Objects.requireNonNull(arguments[0]));
                return null;
            }
            return world.<@Nullable Object, Throwable>call(() -> call(method, arguments));
        }

        private @Nullable Object call(Method method, @Nullable Object[] arguments) throws Throwable {
            if (target instanceof Handle) {
                awaitThaw();
            }
            if (isDead()) {
                // The kernel has closed every handle. Calls that can fail do so, void calls and close do nothing, and
                // only getters reach the simulated object.
                if (method.getExceptionTypes().length > 0 && !method.getName().equals("close")) {
                    throw killed(method.getName());
                }
                if (method.getReturnType() == void.class) {
                    return null;
                }
            }
            Object result = Reflection.invoke(target, method, arguments);
            return result == null ? null : wrap(result);
        }
    }
}
