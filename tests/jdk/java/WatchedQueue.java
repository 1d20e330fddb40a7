import java.util.AbstractQueue;
import java.util.Collection;
import java.util.Comparator;
import java.util.Iterator;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.concurrent.PriorityBlockingQueue;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.TimeUnit;

/** One of the JDK's queues, which tells the crew of all that enters and leaves it. */
final class WatchedQueue extends AbstractQueue<Runnable> implements BlockingQueue<Runnable> {
    /** The JDK leaves ties open. Its documentation suggests this way to settle them. */
    private static final Comparator<Runnable> URGENCY = Comparator.comparing(
            Job::of, Comparator.<Job>comparingInt(job -> -job.priority).thenComparingInt(job -> job.id));

    private final BlockingQueue<Runnable> queue;
    private final Crew crew;

    @SuppressWarnings("serial")
    WatchedQueue(String kind, int limit, Crew crew) {
        this.crew = crew;
        queue = switch (kind) {
            case "Fifo" -> new ArrayBlockingQueue<>(limit);
            case "Lifo" -> new LinkedBlockingDeque<>(limit) {
                @Override
                public boolean offer(Runnable task) {
                    return offerFirst(task);
                }
            };
            case "Priority" -> new PriorityBlockingQueue<>(limit, URGENCY) {
                @Override
                public boolean offer(Runnable task) {
                    return size() < limit && super.offer(task);
                }
            };
            case "Handoff" -> new SynchronousQueue<>();
            default -> throw new IllegalArgumentException(kind);
        };
    }

    private Runnable take(Crew.Doing how) throws InterruptedException {
        Crew.Worker me = (Crew.Worker) Thread.currentThread();
        me.turnTo(how);
        Runnable task = null;
        try {
            task = queue.take();
        } catch (InterruptedException interrupt) {
            if (!me.takeExpiry()) {
                throw interrupt;
            }
        } finally {
            me.turnTo(Crew.Doing.WORK);
        }
        return claimed(task);
    }

    private Runnable claimed(Runnable task) {
        crew.countUnclaimed(task == null ? 0 : -1);
        return task;
    }

    @Override
    public Runnable take() throws InterruptedException {
        return take(Crew.Doing.TAKE);
    }

    /** Time passes only when the script says so. */
    @Override
    public Runnable poll(long timeout, TimeUnit unit) throws InterruptedException {
        return timeout == 0 ? poll() : take(Crew.Doing.TAKE_TIMED);
    }

    @Override
    public Runnable poll() {
        return claimed(queue.poll());
    }

    @Override
    public boolean offer(Runnable task) {
        boolean taken = queue.offer(task);
        crew.countUnclaimed(taken ? 1 : 0);
        return taken;
    }

    @Override
    public boolean remove(Object task) {
        return claimed(queue.remove(task) ? (Runnable) task : null) != null;
    }

    @Override
    public int drainTo(Collection<? super Runnable> tasks, int most) {
        int drained = queue.drainTo(tasks, most);
        crew.countUnclaimed(-drained);
        return drained;
    }

    @Override
    public int drainTo(Collection<? super Runnable> tasks) {
        return drainTo(tasks, Integer.MAX_VALUE);
    }

    @Override
    public Runnable peek() {
        return queue.peek();
    }

    @Override
    public Iterator<Runnable> iterator() {
        return queue.iterator();
    }

    @Override
    public int size() {
        return queue.size();
    }

    @Override
    public int remainingCapacity() {
        return queue.remainingCapacity();
    }

    @Override
    public void put(Runnable task) {
        throw new UnsupportedOperationException("an executor never waits for room");
    }

    @Override
    public boolean offer(Runnable task, long timeout, TimeUnit unit) {
        throw new UnsupportedOperationException("an executor never waits for room");
    }
}
