#include <fmt/format.h>

#include <algorithm>
#include <regex>
#include <set>

#include "data/annotations/coco_json.h"
#include "data/annotations/yolo_text.h"
#include "tests/data/fixtures.h"
#include "tests/data/png_files.h"

namespace espalier {
namespace {

using ::testing::IsEmpty;

/// Every picture is 8 wide and 4 high, and the model takes that.
class Boxes : public ::testing::Test {
protected:
    void picture(const std::string& name) { folder.write(name, plain_png(9, 4, 8)); }

    void yolo_pair(const std::string& image, const std::string& label, int number) {
        picture(image);
        folder.write(label, fmt::format("{} 0.5 0.5 0.5 0.5\n", number));
    }

    /// One picture, with a box for each of the `used` ids.
    static std::string coco(std::string_view categories, const std::vector<int>& used,
                            std::string_view image = R"("file_name": "a.png")") {
        std::vector<std::string> boxes(used.size());
        std::ranges::transform(used, boxes.begin(), [](int id) {
            return fmt::format(R"({{"image_id": 1, "category_id": {}, "bbox": [2, 1, 4, 2]}})", id);
        });
        return fmt::format(
            R"({{"images": [{{"id": 1, {}}}], "annotations": [{}], "categories": [{}]}})", image,
            fmt::join(boxes, ","), categories);
    }

    void coco_set(const std::string& text) {
        settings.format = DataFormat::coco;
        picture("val/a.png");
        folder.write("annotations/instances_val.json", text);
    }

    Dataset load() const { return load_dataset(settings, request); }

    std::vector<int> labels() const {
        std::vector<int> all;
        for (const ObjectBoxes& boxes : everything_in(load()).boxes)
            std::ranges::transform(boxes, std::back_inserter(all), &ObjectBox::label);
        return all;
    }

    std::string refusal() const {
        return error_of([&] { load(); });
    }

    ScratchFolder folder;
    DataSettings settings{DataFormat::yolo, folder.path(), unscaled};
    DataRequest request{Split::test, {{1, 1, 4, 8}}};
};

const ObjectBox middle{{0.25, 0.25, 0.75, 0.75}, 3};

TEST(YoloLabels, EachFormOfARowGivesItsBox) {
    for (const char* text :
         {"3 0.5 0.5 0.5 0.5", "\xef\xbb\xbf 3.0\t.5  5e-1 0.5 0.5 \r\n\r\n", "3 .5 .5 .5 .5 0.93",
          "3 .5 .5 .5 .5\r3 0.5 0.5 0.5 0.5\r", "3 .25 .25 .75 .5 .5 .75",
          "3 .25 .25 .75 .5 .5 .75 0.9", "3 .5 .25 .75 .5 .5 .75 .25 .5"})
        EXPECT_THAT(parse_yolo_labels(text, 0, "a"), ElementsAre(middle)) << text;
    EXPECT_THAT(parse_yolo_labels("3 .5 .5 .5 .5 .1 .1 .9 .9", 4, "a"), ElementsAre(middle));
    EXPECT_EQ(parse_yolo_labels("0 1.03125 .5 .5 1", 0, "a")[0].place.right, 1.28125);
    EXPECT_THAT(parse_yolo_labels(" \n", 0, "a"), IsEmpty());
}

TEST(YoloLabels, AFaultIsNamedWithItsLine) {
    for (const auto& [row, cause] : std::vector<std::pair<std::string, std::string>>{
             {"0 320 240 50 50", "pixels"},
             {"0 .5 .5 .5", "has 4 numbers"},
             {"cat .5 .5 .5 .5", "'cat' is not a number"},
             {"0 0,5 0,5 0,5 0,5", "'0,5' is not"},
             {"0 nan .5 .5 .5", "'nan' is not"},
             {"0.5 .5 .5 .5 .5", "whole number"},
             {"0 .5 .5 -.05 .5", "below 0"},
             {"0 .5 .5 .5 .5 .1 .1 2 .2 .2 0", "kpt_shape: [2, 3]"}}) {
        EXPECT_THAT(error_of([text = "\n" + row] { parse_yolo_labels(text, 0, "a.txt"); }),
                    AllOf(HasSubstr("a.txt:2: "), HasSubstr(cause)));
    }
}

TEST_F(Boxes, MissingAndEmptyLabelFilesAreBackgrounds) {
    picture("images/val/2.png");
    picture("images/val/3.png");
    EXPECT_THAT(refusal(), AllOf(HasSubstr("no label file"), HasSubstr("format: images")));
    folder.write("labels/val/3.txt", "");
    folder.write("labels/val/4.txt", "");
    yolo_pair("images/val/1.x.png", "labels/val/1.x.txt", 7);
    EXPECT_THAT(everything_in(load()).boxes,
                ElementsAre(ElementsAre(ObjectBox{{2, 1, 6, 3}, 7}), IsEmpty(), IsEmpty()));
    EXPECT_THAT(load().warnings(), ElementsAre(HasSubstr("4.txt: has no picture")));
    load().limit_labels(8);
    EXPECT_THAT(error_of([&] { load().limit_labels(7); }),
                HasSubstr("1.x.png: has a box of class 7"));
}

TEST_F(Boxes, TrainingNeedsNoLabelsAndCannotUseThem) {
    picture("images/train/a.png");
    picture("images/val/a.png");
    picture("images/extra/a.png");
    request.wanted = Wanted::nothing;
    EXPECT_THAT(load().warnings(), ElementsAre(HasSubstr("extra are not used")));
    EXPECT_EQ(load().target_kind(), TargetKind::none);
    request.wanted = Wanted::labels;
    EXPECT_THAT(refusal(), HasSubstr("loss: match"));
}

TEST_F(Boxes, DataYamlLeadsToTheSplitsHoweverItWritesThem) {
    yolo_pair("train/images/a.png", "train/labels/a.txt", 0);
    yolo_pair("valid/images/a.png", "valid/labels/a.txt", 1);
    yolo_pair("test/images/a.png", "test/labels/a.txt", 2);
    EXPECT_THAT(labels(), ElementsAre(1));
    folder.write("v.txt", "./valid/images/a.png\r\n/gone/valid/images/a.png\r\n");
    for (const char* text :
         {"train: ../train/images\nval: ../valid/images\ntest: ../test/images\nnames: [a, b, c]",
          "path: /gone/set\ntrain: train/images\nval: [valid/images]\ntest:\nnames: {1: b, 0: a}",
          "train: C:\\set\\train\\images\nval: v.txt",
          "path: valid\ntrain: ../train\nval: images"}) {
        folder.write("data.yaml", text);
        request.split = Split::test;
        EXPECT_THAT(labels(), ElementsAre(1)) << text;
        request.split = Split::train;
        EXPECT_THAT(labels(), ElementsAre(0)) << text;
    }
    request.split = Split::test;
    settings.path = folder.write("other.yaml", "val: test/images\nnames: [a, b]");
    EXPECT_THAT(refusal(), HasSubstr("a.txt: has a box of class 2"));
    folder.write("other.yaml", "val: absent/images");
    EXPECT_THAT(refusal(), HasSubstr("names absent/images, which is not there"));
}

TEST_F(Boxes, YoloNamesAreMatchedToTheModels) {
    yolo_pair("val/a.png", "val/a.txt", 0);
    yolo_pair("val/b.png", "val/b.txt", 1);
    folder.write("val/classes.txt", "dog\r\nTabby_cat\r\n");
    request.classes = {3, {"tabby cat", "bird", "dog"}};
    EXPECT_THAT(labels(), ElementsAre(2, 0));
    request.classes = {2, {"dog", "Katze"}};
    EXPECT_THAT(labels(), ElementsAre(0, 1));
    EXPECT_THAT(load().warnings(), ElementsAre(HasSubstr("no class named Tabby_cat")));
    request.classes = {2, {"bird", "dog"}};
    EXPECT_THAT(refusal(), HasSubstr("data.classes: {'Tabby_cat': N}"));
    settings.named_classes = {{"Tabby_cat", 0}};
    EXPECT_THAT(labels(), ElementsAre(1, 0));
    settings.ignore_label = 99;
    settings.named_classes = {{"Tabby_cat", 99}};
    request.classes.names.emplace_back("fish");
    EXPECT_THAT(labels(), ElementsAre(1));
}

TEST(CocoJson, ReadsCrowdsAndIdsOfAnyTypeInAnyOrder) {
    const CocoFile file = parse_coco(R"({
        "annotations": [
            {"image_id": "9", "category_id": 40.0, "bbox": [1, "2", 3, 4], "iscrowd": true,
             "segmentation": {"counts": [1, [2, {"id": 3}]], "size": [1, 2]}},
            {"segmentation": [[1, 2]], "image_id": "x", "category_id": 5, "bbox": [0, 0, 1, 1]}],
        "info": {"images": [1]},
        "images": [{"id": "x", "file_name": "c"}, {"id": 10, "file_name": "b"},
                   {"id": 9, "file_name": "a", "width": 7}],
        "categories": [{"id": 40, "name": "p"}, {"id": 5, "name": "q"}]})");
    EXPECT_THAT(file.categories, ElementsAre(Category{5, "q"}, Category{40, "p"}));
    ASSERT_EQ(file.pictures.size(), 3);
    EXPECT_THAT(file.pictures[0].boxes, ElementsAre(ObjectBox{{1, 2, 4, 6}, 1, 1, true}));
    EXPECT_THAT(file.pictures[1].boxes, IsEmpty());
    EXPECT_THAT(file.pictures[2].boxes, ElementsAre(ObjectBox{{0, 0, 1, 1}, 0}));
}

TEST(CocoJson, AFaultIsNamedWithItsPlace) {
    const auto fault = [](const std::string& text) { return error_of([&] { parse_coco(text); }); };
    const std::string start = R"({"images": [{"id": 1, "file_name": "a"}], "annotations": [)";
    EXPECT_THAT(fault(start), HasSubstr("not valid JSON"));
    EXPECT_THAT(fault("[{}]"), HasSubstr("not a file of COCO's"));
    EXPECT_THAT(fault(start + R"({"image_id": 1, "category_id": 1}]})"),
                HasSubstr("annotations[0]: has no bbox"));
    EXPECT_THAT(fault(start + R"({"image_id": 2, "category_id": 1, "bbox": [0, 0, 1, 1]}]})"),
                HasSubstr("image_id 2"));
    EXPECT_THAT(fault(R"({"info": )" + std::string(100, '[')), HasSubstr("64 levels"));
}

TEST_F(Boxes, CocoFilesAreFoundWhereToolsPutThem) {
    settings.format = DataFormat::coco;
    for (const auto& [json, image] : std::vector<std::pair<std::string, std::string>>{
             {"a/annotations/instances_val2017.json", "a/val2017/a.png"},
             {"b/annotations/instances_val2017.json", "b/images/val2017/a.png"},
             {"c/valid/_annotations.coco.json", "c/valid/a.png"},
             {"e/val.json", "e/val/a.png"},
             {"d/annotations/instances_Validation.json", "d/images/a.png"}}) {
        settings.path = folder.path() / json.substr(0, 1);
        folder.write(settings.path / "annotations/captions_val2017.json", "{}");
        folder.write(settings.path / "annotations/instances_train2017.json", "{}");
        picture(image);
        const auto file = folder.write(json, coco(R"({"id": 1})", {1}));
        EXPECT_THAT(batch_of(load()).boxes[0], ElementsAre(ObjectBox{{2, 1, 6, 3}})) << json;
        settings.path = file;
        EXPECT_EQ(load().place(0), folder.path() / image);
    }
    request.split = Split::train;
    EXPECT_THAT(refusal(), HasSubstr("none to train on"));

    settings.path = folder.path() / "cvat";
    folder.write(
        "cvat/annotations/instances_default.json",
        R"({"images": [{"id": 1, "file_name": "a.png"}, {"id": 2, "file_name": "b.png"}]})");
    picture("cvat/images/default/a.png");
    settings.test_last = 1;
    EXPECT_EQ(load().size(), 1);
    request.split = Split::test;
    EXPECT_THAT(refusal(), HasSubstr("lists the picture b.png"));
}

TEST_F(Boxes, CocoBoxesOfAnotherFormAreRefused) {
    const auto with_bbox = [&](const std::string& bbox) {
        coco_set(std::regex_replace(coco(R"({"id": 1})", {1, 1, 1, 1, 1}), std::regex("2, 1, 4, 2"),
                                    bbox));
    };
    with_bbox("2, 1, 4, 2");
    EXPECT_EQ(labels().size(), 5);
    with_bbox("4, 2, 7, 4");
    EXPECT_THAT(refusal(), HasSubstr("two corners"));
    with_bbox("0.5, 0.5, 0.4, 0.2");
    EXPECT_THAT(refusal(), HasSubstr("fractions"));
}

TEST_F(Boxes, CocoCategoriesBecomeTheModelsClasses) {
    coco_set(coco(R"({"id": 18, "name": "dog"}, {"id": 3, "name": "car"})", {3, 18}));
    request.classes = {2};
    EXPECT_THAT(labels(), ElementsAre(0, 1));
    request.classes = {80};
    EXPECT_THAT(labels(), ElementsAre(2, 16));
    request.classes = {91};
    EXPECT_THAT(labels(), ElementsAre(3, 18));
    request.classes = {3, {"dog", "cat", "car"}};
    EXPECT_THAT(labels(), ElementsAre(2, 0));
    request.classes = {5};
    EXPECT_THAT(refusal(), HasSubstr("data.classes: {'car': N, 'dog': N}"));
    settings.classes = {{3, 4}, {18, 1}};
    EXPECT_THAT(labels(), ElementsAre(4, 1));
}

TEST_F(Boxes, RoboflowsHeadingIsNoClass) {
    coco_set(coco(R"({"id": 0, "name": "bolt", "supercategory": "none"},
                     {"id": 1, "name": "bolt", "supercategory": "bolt"},
                     {"id": 2, "name": "nut", "supercategory": "bolt"})",
                  {1, 2}));
    request.classes = {2};
    EXPECT_THAT(labels(), ElementsAre(0, 1));
    request.classes = {2, {"nut", "bolt"}};
    EXPECT_THAT(labels(), ElementsAre(1, 0));
    request.classes = {3};
    EXPECT_THAT(labels(), ElementsAre(1, 2));
}

TEST_F(Boxes, CocoSizesMustAgreeWithThePictureButForScale) {
    coco_set(coco(R"({"id": 1})", {1}, R"("file_name": "up\\a.png", "width": 16, "height": 8)"));
    EXPECT_THAT(batch_of(load()).boxes[0], ElementsAre(ObjectBox{{1, 0.5, 3, 1.5}}));
    EXPECT_THAT(load().warnings(), ElementsAre(HasSubstr("scaled with it")));
    coco_set(coco(R"({"id": 1})", {1}, R"("file_name": "a.png", "width": 4, "height": 8)"));
    EXPECT_THAT(refusal(), HasSubstr("EXIF"));
    coco_set(coco(R"({"id": 1})", {1}, R"("file_name": "a.png", "width": 8, "height": 8)"));
    EXPECT_THAT(refusal(), HasSubstr("is 8 wide and 4 high"));
}

TEST_F(Boxes, LetterboxingCentresThePictureOnGrey) {
    yolo_pair("val/a.png", "val/a.txt", 0);
    request.inputs = {{1, 1, 5, 4}};
    EXPECT_THAT(batch_of(load()).frames, IsEmpty());
    request.letterbox = true;
    const Batch batch = batch_of(load());
    Tensor expected = filled({1, 1, 5, 4}, 114);
    std::fill_n(expected.values.begin() + 4, 8, 9);
    EXPECT_TRUE(close_to(batch.inputs[0], expected));
    EXPECT_THAT(batch.frames, ElementsAre(Rectangle{0, 1, 4, 3}));
    EXPECT_THAT(batch.boxes[0], ElementsAre(ObjectBox{{1, 1.5, 3, 2.5}}));

    settings.format = DataFormat::images;
    request.inputs = {{1, 1, 5, 5}};  // A height of 2.5 is rounded to the even number.
    EXPECT_THAT(batch_of(load()).frames, ElementsAre(Rectangle{0, 1, 5, 3}));
    settings.letterbox = false;
    EXPECT_THAT(batch_of(load()).frames, IsEmpty());
    EXPECT_THAT(error_of([] {
                    Dataset(bytes_array({1, 1, 1, 1}, {0}), {}, {.letterbox = true});
                }),
                HasSubstr("data.letterbox"));
}

TEST_F(Boxes, FollowTheirPixelsThroughOrientationLetterboxCropAndFlip) {
    // Upright, it is 8 wide and 4 high, and white from (5, 1) to (7, 3).
    std::vector<std::string> rows(8, std::string(4, '\0'));
    rows[1] = rows[2] = "\0\xff\xff\0"s;
    const std::string exif = "MM\0*\0\0\0\x08\0\1\1\x12\0\3\0\0\0\1\0\6\0\0"s;
    folder.write("val/a.png", png({4, rows, grey, 8, chunk("eXIf", exif)}));
    folder.write("val/a.txt", "0 0.75 0.5 0.25 0.5");
    settings.resize = {8};
    settings.crop = {4};
    settings.flip = true;
    settings.letterbox = true;
    const Dataset data = load();
    std::set<std::size_t> counts;
    for (std::uint64_t seed = 0; seed < 60; ++seed) {
        const Batch batch = batch_of(data, {0}, Random(seed));
        counts.insert(batch.boxes[0].size());
        const Rectangle box = batch.boxes[0].empty() ? Rectangle{} : batch.boxes[0][0].place;
        EXPECT_EQ(box.area(), std::ranges::count(batch.inputs[0].values, 255));
        for (int at = 0; at < 16; ++at) {
            const auto [y, x] = std::div(at, 4);
            const Rectangle pixel{x + 0.0, y + 0.0, x + 1.0, y + 1.0};
            EXPECT_EQ(overlap(pixel, box) > 0, batch.inputs[0].values[at] == 255);
            EXPECT_EQ(overlap(pixel, batch.frames[0]) == 0, batch.inputs[0].values[at] == 114);
        }
    }
    EXPECT_THAT(counts, ElementsAre(0, 1));
}

TEST_F(Boxes, AChangedBoxChangesTheFingerprint) {
    yolo_pair("val/a.png", "val/a.txt", 0);
    const std::uint64_t before = load().fingerprint();
    folder.write("val/a.txt", "0 0.5 0.5 0.5 0.25");
    EXPECT_NE(load().fingerprint(), before);
}

}  // namespace
}  // namespace espalier
