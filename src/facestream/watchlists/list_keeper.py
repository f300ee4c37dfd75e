"""The writer's side of changes to watchlists and alerts."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from facestream.documents.declarations import Owner
from facestream.documents.ownership import Dropped, current_id, ids_of
from facestream.documents.revisions import Revision, require_version
from facestream.errors import RefusedError
from facestream.people.marks import EXEMPTIONS
from facestream.quotas.limits import read_quotas
from facestream.records import PersonId, SightingId, decoded
from facestream.watchlists.alerts import ALERTS, REVIEWED, AlertStatus, alerts_on, put_alert
from facestream.watchlists.list_index import ListIndex, candidate_vector
from facestream.watchlists.listings import (
    BY_NAME,
    CHANGED,
    CROPS,
    FEATURES_BY_MODEL,
    LISTINGS,
    ORIGINS,
    WATCHLISTS,
    Features,
    Listing,
    ListKind,
    Watchlist,
    folded,
)
from facestream.watchlists.requests import (
    ChangeListing,
    CreateList,
    DeleteList,
    DropPhoto,
    Enrol,
    EnrolAnswer,
    Enrolment,
    RemoveListings,
    Review,
)
from facestream.watchlists.watcher import Watcher
from facestream.writer.batch import Move
from facestream.writer.parts import Actions, Erasure
from facestream.writer.requests import refuse_other_model


class ListKeeper(Watcher):
    """The whole part of the feature: the watcher, and the changes that its indexes must follow."""

    def actions(self) -> Actions:
        return {
            CreateList: self._create_list,
            DeleteList: self._delete_list,
            Enrol: self._enrol,
            ChangeListing: self._change_listing,
            DropPhoto: self._drop_photo,
            RemoveListings: self._remove_listings,
            Review: self._review,
        }

    def documents_dropped(self, dropped: Dropped) -> None:
        """Follow up the listings that were removed or have expired. All that they owned has gone with them."""
        listings = dropped.of(LISTINGS)
        by_list = defaultdict(list)
        for listing in listings.values():
            by_list[listing.watchlist].append(listing.id)
            self.batch.notify(CHANGED, listing.features_key)
        for id_, gone in by_list.items():
            watchlist = self.lists[id_]
            # Exemption is judged within this commit, when an index that was loaded later would still find these.
            if watchlist.kind is ListKind.EXEMPT or id_ in self.loaded:
                self.index(id_).remove(gone)
            self._put_list(watchlist.model_copy(update={"entries": watchlist.entries - len(gone)}))
        for person, exemption in dropped.of(EXEMPTIONS).items():
            if exemption.listing in listings:
                self.announce_change(person)
                # So that they are judged again: they may match another listing.
                self.batch.pending.touched.add(person)

    def has_settled(self, person: PersonId) -> bool:
        """An officer has put their photo on a list, or has given a verdict on an alert of theirs."""
        if ORIGINS.owned_by(self.batch, Owner.PERSON, ids_of(self.batch, person)):
            return True
        sightings = (sighting.id for sighting in self.gallery.sightings_of(person))
        return any(alert.history for alert in alerts_on(self.batch, sightings))

    def sightings_moved(self, moves: Sequence[Move]) -> None:
        """A photo that was made from a sighting is erased with whoever that sighting belongs to now."""
        owners = {move.sighting: move.person for move in moves}
        origins = ORIGINS.owned_by(self.batch, Owner.SIGHTING, owners) if self.lists else {}
        for key, origin in origins.items():
            # After a merge it stays under the id by which it was enrolled, which leads to the same person.
            if current_id(self.batch, origin.person) != owners[origin.sighting]:
                ORIGINS.put(self.batch, key, origin.model_copy(update={"person": owners[origin.sighting]}))

    def erasing(self, erasure: Erasure) -> None:
        """The photos that were made from them go, and so does a listing that has no other."""
        origins = ORIGINS.owned_by(self.batch, Owner.PERSON, erasure.people)
        origins |= ORIGINS.owned_by(self.batch, Owner.SIGHTING, erasure.sightings)
        photos = defaultdict(set)
        for key, origin in origins.items():
            photos[key.partition("/")[0]].add(origin.photo)
        for id_, listing in LISTINGS.get_many(self.batch, photos).items():
            if photos[id_].issuperset(listing.photos):
                self.batch.drop(LISTINGS.addresses([id_]))
            else:
                self._drop_photos(listing, photos[id_])
        if photos:
            erasure.tallies["listings"] = len(photos)

    def _create_list(self, request: CreateList) -> None:
        new = request.watchlist
        if folded(new.name) in (folded(other.name) for other in self.lists.values()):
            raise RefusedError(f"there is already a list {new.name!r}", "name_taken")
        self._put_list(new)

    def _delete_list(self, request: DeleteList) -> None:
        if self._list(request.watchlist).entries:
            raise RefusedError("entries were added while the list was being deleted; delete it again", "list_changed")
        del self.lists[request.watchlist]
        self.loaded.pop(request.watchlist, None)
        WATCHLISTS.put(self.batch, request.watchlist, None)

    def _enrol(self, request: Enrol) -> dict[str, Any]:
        refuse_other_model(self.tools.matcher.fit, request.model)
        watchlist = self._list(request.watchlist)
        known = LISTINGS.get_many(self.batch, (enrolment.entry.id for enrolment in request.enrolments))
        for enrolment in request.enrolments:
            if not enrolment.is_new and enrolment.entry.id not in known:
                raise RefusedError(f"the entry {enrolment.entry.id} has just been removed", "list_changed")
        owners = self._owners_of_origins(request.enrolments)
        # Loaded first, so that they follow the changes below.
        compared = [id_ for id_, other in self.lists.items() if other.kind is not ListKind.ACCESS]
        indexes = [self.index(id_) for id_ in compared] if request.probes else []

        over_quota = self._over_quota([own.entry.id for own in request.enrolments if own.entry.id not in known])
        changed = {}
        for enrolment in request.enrolments:
            if enrolment.entry.id in over_quota:
                continue
            listing = known.get(enrolment.entry.id)
            earlier = self._features_of(listing) if listing else {}
            listing = (listing or enrolment.entry).with_terms(
                enrolment.reason, enrolment.expires, request.by, self.tools.clock(), card=enrolment.card
            )
            changed[listing.id] = self._put_listing(listing, earlier | enrolment.features)
            BY_NAME.put(self.batch, listing.name_key, listing.id)
            for photo, crop in enrolment.crops.items():
                CROPS.put(self.batch, f"{listing.id}/{photo}", crop)
            for origin in enrolment.origins:
                current = origin.model_copy(update={"person": owners[origin.sighting]})
                ORIGINS.put(self.batch, f"{listing.id}/{origin.photo}", current)
        self._put_list(watchlist.model_copy(update={"entries": watchlist.entries + len(changed.keys() - known)}))
        if changed:
            self._follow(watchlist, changed, request.people)
        matches = [self._lookalikes(features, indexes) for features in request.probes]
        # The request holds their faces, and no listing is left by which those could be erased.
        self.batch.pending.deletes_private |= bool(over_quota)
        return EnrolAnswer(matches=matches, over_quota=sorted(over_quota)).model_dump()

    def _over_quota(self, new: list[str]) -> set[str]:
        """Return the last of these new listings, for which the site's quota has no place."""
        quota = read_quotas(self.store).listings
        if quota is None:
            return set()
        room = quota - sum(watchlist.entries for watchlist in self.lists.values())
        return set(new[max(room, 0) :])

    def _lookalikes(self, features: Sequence[str], indexes: Iterable[ListIndex]) -> dict[str, float]:
        """Return the scores of the listings that one person's features match, by id."""
        vector = candidate_vector(self.tools.matcher.space, decoded(features))
        return {hit.entry: hit.score for index in indexes for hit in index.hits(vector, self.tools.clock())}

    def _owners_of_origins(self, enrolments: Iterable[Enrolment]) -> dict[SightingId, PersonId]:
        """Raises RefusedError if a sighting has gone since its crop was read: its person may have been erased."""
        sightings = {origin.sighting for enrolment in enrolments for origin in enrolment.origins}
        owners = self.store.owners(sightings) if sightings else {}
        if sightings - owners.keys():
            raise RefusedError("nobody was enrolled: that person has just been erased, or has expired", "gone")
        return owners

    def _listing_as_seen(self, id_: str, version: int | None) -> Listing:
        """Raises RefusedError if it has gone, or is no longer at the version that the officer saw."""
        listing = LISTINGS.get(self.batch, id_)
        if listing is None:
            raise RefusedError(f"the entry {id_} has just been removed", "list_changed")
        require_version(listing.history, version)
        return listing

    def _change_listing(self, request: ChangeListing) -> None:
        listing = self._listing_as_seen(request.listing, request.version)
        changed = listing.with_terms(
            request.reason,
            request.expires,
            request.by,
            self.tools.clock(),
            request.name,
            card=request.card,
            clear_card=request.clear_card,
        )
        features = self._put_listing(changed, self._features_of(listing))
        if changed.name_key != listing.name_key:
            BY_NAME.put_many(self.batch, {listing.name_key: None, changed.name_key: listing.id})
        if changed.name != listing.name:
            for person, exemption in EXEMPTIONS.owned_by(self.batch, Owner.LISTING, [listing.id]).items():
                EXEMPTIONS.put(self.batch, person, exemption.model_copy(update={"name": changed.name}))
                self.announce_change(person)
        self._follow(self._list(listing.watchlist), {listing.id: features}, [])

    def _drop_photo(self, request: DropPhoto) -> None:
        listing = self._listing_as_seen(request.listing, request.version)
        if request.photo not in listing.photos:
            raise RefusedError("that photo has just been dropped", "no_entry_photo")
        if len(listing.photos) == 1:
            raise RefusedError("that is the entry's only photo; add another first, or remove the entry", "last_photo")
        noted = listing.noting_dropped(request.photo, request.by, self.tools.clock())
        features = self._drop_photos(noted, [request.photo])
        # Whoever was exempt only by that photo is so no longer.
        self._follow(self._list(listing.watchlist), {listing.id: features}, [])

    def _remove_listings(self, request: RemoveListings) -> int:
        """Returns how many there were."""
        found = LISTINGS.get_many(self.batch, request.entries)
        for listing in found.values():
            require_version(listing.history, request.version)
        self.batch.drop(LISTINGS.addresses(found))
        return len(found)

    def _review(self, request: Review) -> None:
        alert = ALERTS.get(self.batch, request.alert)
        if alert is None:
            raise RefusedError(f"the alert {request.alert} has just gone with its sighting or entry", "no_alert")
        require_version(alert.history, request.version)
        contradicts = {alert.status, request.status} == {AlertStatus.CONFIRMED, AlertStatus.DISMISSED}
        if request.version is None and contradicts and alert.history[-1].by != request.by:
            # Whoever names no version is taken to have seen the alert open.
            require_version(alert.history, 0)
        verdict = Revision(by=request.by, at=self.tools.clock(), values={"status": str(request.status)})
        put_alert(self.batch, alert.model_copy(update={"status": request.status, "history": [*alert.history, verdict]}))
        self.batch.notify(REVIEWED, alert.id)

    def _list(self, watchlist: str) -> Watchlist:
        if watchlist not in self.lists:
            raise RefusedError("that list has just been deleted", "no_list")
        return self.lists[watchlist]

    def _put_list(self, watchlist: Watchlist) -> None:
        self.lists[watchlist.id] = watchlist
        WATCHLISTS.put(self.batch, watchlist.id, watchlist)

    def _features_of(self, listing: Listing) -> dict[str, str]:
        saved = FEATURES_BY_MODEL.of(self.store.model).get(self.batch, listing.features_key)
        return saved.by_photo if saved else {}

    def _put_listing(self, listing: Listing, by_photo: dict[str, str]) -> Features:
        features = Features(listing.expires, by_photo)
        LISTINGS.put(self.batch, listing.id, listing.model_copy(update={"photos": list(by_photo)}))
        FEATURES_BY_MODEL.of(self.store.model).put(self.batch, listing.features_key, features)
        self.batch.drop(FEATURES_BY_MODEL.spare_addresses(self.batch, [listing.features_key]))
        self.batch.notify(CHANGED, listing.features_key)
        return features

    def _drop_photos(self, listing: Listing, photos: Collection[str]) -> Features:
        left = {photo: feature for photo, feature in self._features_of(listing).items() if photo not in photos}
        features = self._put_listing(listing, left)
        keys = [f"{listing.id}/{photo}" for photo in photos]
        CROPS.put_many(self.batch, dict.fromkeys(keys))
        ORIGINS.put_many(self.batch, dict.fromkeys(keys))
        if self._list(listing.watchlist).kind is not ListKind.ACCESS:
            self.index(listing.watchlist).put({listing.id: features})
        return features

    def _follow(self, watchlist: Watchlist, changed: dict[str, Features], people: Collection[PersonId]) -> None:
        """Have the index, and the exemptions of `people` and of whoever matched before, follow changed listings."""
        is_exempt = watchlist.kind is ListKind.EXEMPT
        # Exemption is judged within this commit, before an index that was loaded later could read the changes.
        if is_exempt or watchlist.id in self.loaded:
            self.index(watchlist.id).put(changed)
        if is_exempt:
            self.people_changed({*people, *EXEMPTIONS.owned_by(self.batch, Owner.LISTING, changed)})
