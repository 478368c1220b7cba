package dev.hawser.bench.spark;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.Serializable;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Random;
import org.apache.spark.serializer.DeserializationStream;
import org.apache.spark.serializer.SerializationStream;
import org.apache.spark.serializer.Serializer;
import org.apache.spark.serializer.SerializerInstance;
import scala.Tuple2;
import scala.reflect.ClassTag;

/** A serializer that costs nothing. A value is a number of bytes to write. The reader copies a block to the heap, as a decompressor would, and gives its length. */
final class RawBytes extends Serializer implements Serializable {
    private static final long serialVersionUID = 1;

    @Override
    public SerializerInstance newInstance() {
        return new Instance();
    }

    private static final class Instance extends SerializerInstance {
        private final byte[] buffer = new byte[32 << 10];

        @Override
        public SerializationStream serializeStream(OutputStream out) {
            new Random(1).nextBytes(buffer);
            return new SerializationStream() {
                @Override
                public <T> SerializationStream writeKey(T key, ClassTag<T> type) {
                    return this;
                }

                @Override
                public <T> SerializationStream writeObject(T size, ClassTag<T> type) {
                    for (int left = (Integer) size; left > 0; left -= buffer.length) {
                        int length = Math.min(left, buffer.length);
                        unchecked(() -> out.write(buffer, 0, length));
                    }
                    return this;
                }

                @Override
                public void flush() {
                    unchecked(out::flush);
                }

                @Override
                public void close() {
                    unchecked(out::close);
                }
            };
        }

        @Override
        public DeserializationStream deserializeStream(InputStream in) {
            return new DeserializationStream() {
                private long length;

                @Override
                public scala.collection.Iterator<Tuple2<Object, Object>> asKeyValueIterator() {
                    unchecked(() -> {
                        for (int read; (read = in.read(buffer)) >= 0; ) {
                            length += read;
                        }
                    });
                    close();
                    return scala.collection.Iterator.single(new Tuple2<>(0, length));
                }

                @Override
                @SuppressWarnings("TypeParameterUnusedInFormals")
                public <T> T readObject(ClassTag<T> type) {
                    throw new UnsupportedOperationException();
                }

                @Override
                public void close() {
                    unchecked(in::close);
                }
            };
        }

        @Override
        public <T> ByteBuffer serialize(T value, ClassTag<T> type) {
            throw new UnsupportedOperationException();
        }

        @Override
        public <T> T deserialize(ByteBuffer bytes, ClassTag<T> type) {
            throw new UnsupportedOperationException();
        }

        @Override
        public <T> T deserialize(ByteBuffer bytes, ClassLoader loader, ClassTag<T> type) {
            throw new UnsupportedOperationException();
        }
    }

    private interface Step {
        void run() throws IOException;
    }

    private static void unchecked(Step step) {
        try {
            step.run();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
