import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;

/** A job that, on a worker, waits at a gate until the script releases it. */
final class Job implements Runnable, Callable<Integer> {
    @SuppressWarnings("serial")
    static final class Failure extends RuntimeException {}

    /** What `submit` queues, with a way back to the job. */
    static final class Tracked<T> extends FutureTask<T> {
        private final Job job;

        Tracked(Callable<T> body) {
            super(body);
            job = (Job) body;
        }
    }

    final int id;
    final int priority;
    private final boolean fails;
    private final Semaphore gate = new Semaphore(0);
    private volatile Crew.Worker worker;
    /** Null until the job starts. */
    volatile String phase;
    /** Null unless `submit` has returned one. */
    Tracked<?> future;

    Job(int id, int priority, boolean fails) {
        this.id = id;
        this.priority = priority;
        this.fails = fails;
    }

    static Job of(Runnable task) {
        return task instanceof Tracked<?> tracked ? tracked.job : (Job) task;
    }

    Runnable task() {
        return future == null ? this : future;
    }

    @Override
    public void run() {
        if (Thread.currentThread() instanceof Crew.Worker me) {
            worker = me;
            phase = "Running";
            me.turnTo(Crew.Doing.WAIT_AT_GATE);
            gate.acquireUninterruptibly();
            phase = me.isInterrupted() ? "RanInterrupted" : "Ran";
        } else {
            phase = "RanOnCaller";
        }
        if (fails) {
            throw new Failure();
        }
    }

    @Override
    public Integer call() {
        run();
        return id;
    }

    void release() {
        worker.turnTo(Crew.Doing.WORK);
        gate.release();
    }

    String outcome() throws InterruptedException {
        if (future == null) {
            return "NoHandle";
        }
        try {
            return future.isDone() ? "Value" + future.get() : "Pending";
        } catch (CancellationException cancelled) {
            return "Cancelled";
        } catch (ExecutionException failure) {
            return "Failed";
        }
    }
}
