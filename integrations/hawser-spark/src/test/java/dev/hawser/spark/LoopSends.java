package dev.hawser.spark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.hawser.Connection;
import dev.hawser.WritableHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Records the files that a server's loop sends in place. */
final class LoopSends {
    private final List<Path> files = new CopyOnWriteArrayList<>();

    List<Path> files() {
        return files;
    }

    /** Returns a connection that passes each call on to this one. */
    Connection watch(Connection connection) {
        return (Connection) Proxy.newProxyInstance(
                Connection.class.getClassLoader(),
                new Class<?>[] {Connection.class},
                (_, method, arguments) -> call(connection, method, arguments));
    }

    private Object call(Connection connection, Method method, Object[] arguments) throws Throwable {
        if (method.getName().equals("onWritable")) {
            awaitFirstTurn(connection, (WritableHandler) arguments[0]);
            return null;
        }
        try {
            Object result = method.invoke(connection, arguments);
            if (method.getName().equals("trySendFileInPlace") && (boolean) result) {
                files.add((Path) arguments[1]);
            }
            return result;
        } catch (InvocationTargetException e) {
            throw e.getCause();
        }
    }

    /** On a busy machine the server's thread could otherwise take the work back before the loop has begun it. */
    private static void awaitFirstTurn(Connection connection, WritableHandler handler) throws InterruptedException {
        CountDownLatch ran = new CountDownLatch(1);
        connection.onWritable(() -> {
            handler.onWritable();
            ran.countDown();
        });
        assertThat(ran.await(2, TimeUnit.MINUTES))
                .as("the loop ran the handler")
                .isTrue();
    }
}
